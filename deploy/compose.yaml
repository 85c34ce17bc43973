# A database, one process that keeps ./docs indexed, and two servers. Untried: it has not been run on a Docker engine.
#
#   DB_PASSWORD=... docker compose up --build
#   docker compose exec indexer openbook token create ada --role admin

x-openbook: &openbook
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  environment:
    OPENBOOK_INDEX: postgresql://openbook@db/openbook
    PGPASSWORD: ${DB_PASSWORD:?Set DB_PASSWORD}
  volumes: ["models:/home/openbook/.cache"]
  depends_on:
    db: {condition: service_healthy}

services:
  db:
    image: pgvector/pgvector:pg18
    shm_size: 2gb
    environment:
      POSTGRES_USER: openbook
      POSTGRES_PASSWORD: ${DB_PASSWORD:?Set DB_PASSWORD}
    volumes: ["data:/var/lib/postgresql"]
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U openbook
      interval: 2s
      retries: 30

  indexer:
    <<: *openbook
    hostname: indexer # A folder belongs to the host that added it.
    volumes: ["models:/home/openbook/.cache", "./docs:/docs:ro"]
    command: sh -c "openbook add /docs --no-embed && exec openbook sync --watch"

  server:
    <<: *openbook
    command: openbook serve --host 0.0.0.0
    deploy: {replicas: 2}
    ports: ["127.0.0.1:8765-8766:8765"]

volumes:
  data:
  models:
