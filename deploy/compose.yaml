# API replicas behind one loopback port, with workers, Postgres and Temporal.
# Settings and passwords go in deploy/.env; docs/deploy.md shows how to make it.
name: moot

x-moot: &moot
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      LOCAL_MODELS: ${LOCAL_MODELS:-false}
      TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  volumes: [models:/var/lib/moot]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  networks: [default, backend]
  depends_on:
    postgres: {condition: service_healthy}
    temporal-namespace: {condition: service_completed_successfully}

x-settings: &settings
  MOOT_DATABASE_URL: postgresql://moot@postgres/moot
  PGPASSWORD: &moot-password ${MOOT_DATABASE_PASSWORD:?Set it in deploy/.env}
  MOOT_TEMPORAL_ADDRESS: temporal:7233
  # A name with no value is passed on only if it is set.
  MOOT_MODEL:
  MOOT_GUARD:
  GOOGLE_API_KEY:
  GOOGLE_GENAI_USE_VERTEXAI:
  GOOGLE_CLOUD_PROJECT:
  GOOGLE_CLOUD_LOCATION:
  HF_TOKEN:
  OPENAI_API_KEY:
  ANTHROPIC_API_KEY:
  OPENROUTER_API_KEY:
  DEEPSEEK_API_KEY:
  GROQ_API_KEY:
  MISTRAL_API_KEY:
  XAI_API_KEY:
  OLLAMA_HOST:
  LANGSMITH_TRACING:
  LANGSMITH_API_KEY:

x-temporal-tool: &temporal-tool
  # Keep this version and the server's the same.
  image: temporalio/admin-tools:1.30.1
  entrypoint: [sh, /temporal-setup.sh]
  volumes: [./compose/temporal-setup.sh:/temporal-setup.sh:ro]
  networks: [backend]

services:
  proxy:
    # Caddy 2.6 loses a POST's body when it tries a second replica.
    image: caddy:2.11
    restart: unless-stopped
    ports: ["127.0.0.1:${MOOT_PORT:-9001}:9001"]
    volumes: [./compose/Caddyfile:/etc/caddy/Caddyfile:ro]
    depends_on:
      api: {condition: service_healthy}

  api:
    <<: *moot
    deploy: {replicas: 2}
    environment:
      <<: *settings
      MOOT_API_KEYS: ${MOOT_API_KEYS:?Set it in deploy/.env}
      MOOT_ALLOWED_HOSTS:
      MOOT_MAX_QUEUED_RUNS:

  worker:
    <<: *moot
    deploy: {replicas: 2}
    command: [worker, --metrics-port=9100]
    environment:
      <<: *settings
      MOOT_METRICS_HOST: 0.0.0.0
    healthcheck:
      test: [CMD, python, /opt/moot/healthcheck.py, "9100", /metrics]

  postgres:
    image: postgres:17
    restart: unless-stopped
    # Temporal keeps pools of its own, beside moot's.
    command: [postgres, -c, max_connections=300]
    shm_size: 256m
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
      MOOT_DATABASE_PASSWORD: *moot-password
      TEMPORAL_DATABASE_PASSWORD: &temporal-password ${TEMPORAL_DATABASE_PASSWORD:?Set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
      - ./compose/databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    networks: [backend]
    healthcheck:
      # Over TCP, which stays closed until the databases have been made.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 3s
      start_period: 60s

  temporal-schema:
    <<: *temporal-tool
    command: [schema]
    environment:
      SQL_PASSWORD: *temporal-password
    depends_on:
      postgres: {condition: service_healthy}

  temporal:
    image: temporalio/server:1.30.1
    restart: unless-stopped
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *temporal-password
      BIND_ON_IP: 0.0.0.0
      LOG_LEVEL: warn
      DYNAMIC_CONFIG_FILE_PATH: /temporal.yaml
    volumes: [./compose/temporal.yaml:/temporal.yaml:ro]
    networks: [backend]
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 3s
      start_period: 60s

  temporal-namespace:
    <<: *temporal-tool
    command: [namespace]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: {condition: service_healthy}

networks:
  backend: {internal: true}

volumes:
  models:
  postgres:
