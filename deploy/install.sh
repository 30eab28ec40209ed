#!/bin/sh
# Installs the node into PREFIX/venv and its models into PREFIX/models, for every user to read.
set -eu
prefix=${1:?Usage: deploy/install.sh PREFIX}
source=$(cd "$(dirname "$0")/.." && pwd)
# PyPI's torch brings several gigabytes of CUDA. Set this to nothing to use pip's own index.
torch_index=${TORCH_INDEX_URL-https://download.pytorch.org/whl/cpu}
umask 022

"${PYTHON:-python3}" -m venv "$prefix/venv"
install() { "$prefix/venv/bin/pip" install --constraint "$source/constraints.txt" "$@"; }
if [ -n "$torch_index" ]; then
    install --no-deps --index-url "$torch_index" torch
fi
install "$source"
"$prefix/venv/bin/embryonode" models pull --dir "$prefix/models"
chmod -R a+rX "$prefix/models"
