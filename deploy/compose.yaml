# A trial laboratory on one machine: a PACS, a FHIR server, and a node in its three roles.
# Orthanc and HAPI keep their trial settings, so every port is published on loopback only.
name: embryonode

x-node: &node
  image: embryonode:local # Built for the service `certificate`.
  pull_policy: never
  init: true
  restart: unless-stopped
  stop_grace_period: 2m
  read_only: true
  tmpfs: [/tmp]
  shm_size: 512m
  cap_drop: [ALL]
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9112/readyz')"]
    interval: 10s
    start_period: 2m
  environment:
    EMBRYONODE_DATABASE_URL: postgresql://embryonode:${DATABASE_PASSWORD:?see docs/installing.md}@postgres/embryonode
  volumes:
    - node:/var/lib/embryonode
    - ../config/compose.toml:/etc/embryonode/node.toml:ro
  depends_on:
    postgres: { condition: service_healthy }
    certificate: { condition: service_completed_successfully }

services:
  intake:
    <<: *node
    command: [serve, --config, /etc/embryonode/node.toml, --role, intake]

  worker:
    <<: *node
    command: [serve, --config, /etc/embryonode/node.toml, --role, worker]

  web:
    <<: *node
    command: [serve, --config, /etc/embryonode/node.toml, --role, web]
    ports: ["127.0.0.1:8443:8443"]

  # The console needs TLS beyond its container's loopback. This makes a certificate once.
  certificate:
    image: embryonode:local
    build: ..
    pull_policy: build
    volumes: ["node:/var/lib/embryonode"]
    entrypoint: [sh, -c]
    command:
      - >-
        test -f console.pem || openssl req -x509 -newkey rsa:3072 -nodes -days 365
        -subj /CN=localhost -addext subjectAltName=DNS:localhost
        -keyout console.key -out console.pem

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: embryonode
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?see docs/installing.md}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, embryonode]
      interval: 2s
      retries: 30

  orthanc:
    image: orthancteam/orthanc
    restart: unless-stopped
    environment:
      ORTHANC__AUTHENTICATION_ENABLED: "false"
      ORTHANC__DICOM_MODALITIES: '{"embryonode": ["EMBRYONODE", "intake", 11112]}'
    volumes: ["orthanc:/var/lib/orthanc/db"]
    ports: ["127.0.0.1:8042:8042", "127.0.0.1:4242:4242"]

  hapi:
    image: hapiproject/hapi
    restart: unless-stopped
    ports: ["127.0.0.1:8090:8080"]

volumes:
  node:
  orthanc:
  postgres:
