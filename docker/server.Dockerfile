# The ONNX server, with the model that ships and no TensorFlow.
#   docker build -f docker/server.Dockerfile -t rgkeras-server .
#   docker run -p 127.0.0.1:8501:8501 rgkeras-server
ARG BASE=python:3.14-slim

FROM $BASE AS build
RUN python3 -m venv /opt/rgkeras
COPY constraints.txt docker/server-requirements.txt /source/
RUN /opt/rgkeras/bin/pip install --no-cache-dir -c /source/constraints.txt -r /source/server-requirements.txt
COPY . /source
RUN /opt/rgkeras/bin/pip install --no-cache-dir --no-deps /source \
    && /opt/rgkeras/bin/pip uninstall --yes pip setuptools \
    && find /opt/rgkeras -depth -type d -name tests -not -path '*/astropy/tests' -exec rm -r {} +

FROM $BASE
# GDAL, inside rasterio's wheel, needs it.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/rgkeras /opt/rgkeras
COPY saved_models/mirabest /models/mirabest
RUN useradd --create-home --uid 1000 rgkeras
USER 1000
ENV PATH=/opt/rgkeras/bin:/usr/local/bin:/usr/bin:/bin
EXPOSE 8501
HEALTHCHECK --interval=15s --timeout=3s \
    CMD python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:8501/healthz')"
ENTRYPOINT ["rgkeras"]
# Inside a container, loopback would be out of the host's reach. RGKERAS_TOKEN still sets a token.
CMD ["serve", "/models", "--host", "0.0.0.0", "--no-token"]
