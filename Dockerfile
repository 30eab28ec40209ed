FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN /source/deploy/install.sh /opt/embryonode

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home --home-dir /var/lib/embryonode embryonode \
    && install -d -o embryonode -g embryonode -m 0700 /var/lib/embryonode
COPY --from=build /opt/embryonode /opt/embryonode
ENV PATH=/opt/embryonode/venv/bin:$PATH \
    EMBRYONODE_MODELS_DIR=/opt/embryonode/models \
    EMBRYONODE_DATA_DIR=/var/lib/embryonode/data
USER 10001
WORKDIR /var/lib/embryonode
VOLUME /var/lib/embryonode
EXPOSE 11112 8080
ENTRYPOINT ["embryonode"]
CMD ["serve", "--config", "/etc/embryonode/node.toml"]
