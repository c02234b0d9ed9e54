# Every command. For NVIDIA GPUs, add `--build-arg EXTRAS=fetch,gpu`, and run with `--gpus all`.
#   docker build -f docker/training.Dockerfile -t rgkeras .
#   docker run --user "$(id -u)" -v "$PWD:/data" rgkeras train simulated_galaxies --labels 50 --out runs/demo
ARG BASE=python:3.14-slim

FROM $BASE
ARG EXTRAS=fetch
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
COPY . /source
RUN python3 -m venv /opt/rgkeras \
    && /opt/rgkeras/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[$EXTRAS]" \
    && install -d -o 1000 /data
USER 1000
WORKDIR /data
# Caches and built data sets then outlive the container, whichever user runs it.
ENV HOME=/data USER=rgkeras PATH=/opt/rgkeras/bin:/usr/local/bin:/usr/bin:/bin
ENTRYPOINT ["rgkeras"]
