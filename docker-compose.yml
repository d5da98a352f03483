# Overflight on one machine: `docker compose up --detach --scale worker=4`. See docs/deployment.md.
name: overflight

x-overflight: &overflight
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local # which rotates its files

x-settings: &settings
  OVERFLIGHT_DATABASE_URL: postgresql://overflight:${POSTGRES_PASSWORD:?set it in .env, to what `openssl rand -hex 24` prints}@postgres:5432/overflight
  OVERFLIGHT_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env, to what `openssl rand -hex 24` prints}@redis:6379/0
  OVERFLIGHT_STORE_URL: ${STORE_URL:-/store}
  OVERFLIGHT_SHARED_FOLDERS: /imagery # every worker has it, so nothing there is copied to the store
  OVERFLIGHT_LOG_FORMAT: json
  # Without a value, these are passed on only where they are set.
  AWS_ACCESS_KEY_ID:
  AWS_SECRET_ACCESS_KEY:
  AWS_DEFAULT_REGION:
  AWS_ENDPOINT_URL:

x-imagery: &imagery ${IMAGERY:-./imagery}:/imagery:ro

x-ready: &ready
  migrate: { condition: service_completed_successfully }
  redis: { condition: service_healthy }

services:
  dashboard:
    <<: *overflight
    command: [overflight, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *settings
      OVERFLIGHT_SOURCES: ${SOURCES:-/imagery}
      OVERFLIGHT_PUBLIC_URL: ${PUBLIC_URL:-http://127.0.0.1:${PORT:-8000}}
      OVERFLIGHT_PROXY: ${PROXY:-}
      OVERFLIGHT_METRICS_TOKEN: ${METRICS_TOKEN:-}
    # It speaks plain HTTP, and a published port gets past the host's firewall. Others come in through a proxy with TLS.
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    volumes: ["workspace:/workspace", "store:/store", *imagery]
    depends_on: *ready
    stop_grace_period: 30s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client, sys; server = http.client.HTTPConnection("127.0.0.1:8000");
          server.request("GET", "/healthz"); sys.exit(server.getresponse().status != 200)
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *overflight
    command: [overflight, worker, --workers, "1"]
    environment: *settings
    volumes: ["store:/store", *imagery]
    depends_on: *ready
    stop_grace_period: 60s # it has 50 s to finish its unit, and then hands it back
    healthcheck:
      test: [CMD, overflight, doctor, --here]
      interval: 60s
      timeout: 45s
      start_period: 60s

  migrate:
    <<: *overflight
    command: [overflight, migrate]
    restart: "no"
    environment: *settings
    volumes: ["workspace:/workspace", "store:/store"]
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:15-bookworm
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    logging: *logging
    shm_size: 256mb
    stop_grace_period: 1m
    environment:
      POSTGRES_USER: overflight
      POSTGRES_DB: overflight
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["record:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on its socket before it is done.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, overflight]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7-bookworm
    # It keeps nothing, since the record sends again whatever is lost.
    command: [redis-server, --port, "6379", --save, "", --requirepass, "${REDIS_PASSWORD:?}"]
    restart: unless-stopped
    logging: *logging
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      test: [CMD, redis-cli, -e, -p, "6379", ping]
      interval: 5s

volumes:
  record:
  store:
  workspace:
