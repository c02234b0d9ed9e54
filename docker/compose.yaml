# docker compose -f docker/compose.yaml up
services:
  server:
    build: {context: .., dockerfile: docker/server.Dockerfile}
    ports: ["127.0.0.1:8501:8501"]
    volumes: ["../saved_models:/models:ro"]
    environment: [RGKERAS_TOKEN]
    restart: unless-stopped
  tensorboard:
    build: {context: .., dockerfile: docker/training.Dockerfile}
    entrypoint: [tensorboard, --logdir, /runs, --host, 0.0.0.0]
    ports: ["127.0.0.1:6006:6006"]
    volumes: ["../runs:/runs:ro"]
