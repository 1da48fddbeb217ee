# The parts of `memory-console up`, each in its own container. See docs/production.md.
name: memory-console

x-part: &part
  # Web embeds the queries, so a local model other than the default needs WEB_IMAGE=worker.
  build: {context: ., target: "${WEB_IMAGE:-web}"}
  restart: unless-stopped
  init: true
  volumes: ["home:/var/lib/memory-console"]
  environment: &environment
    DATABASE_URL: postgresql://memory:${POSTGRES_PASSWORD:?set it in .env}@postgres/memory
    REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    MEMORY_SECRET_KEY: ${MEMORY_SECRET_KEY:?set it in .env}
    MEMORY_URL: ${MEMORY_URL:-http://127.0.0.1:8000}
    # Each of these is passed on if the shell or .env sets it.
    MEMORY_ALLOWED_HOSTS:
    MEMORY_TRUSTED_PROXIES:
    MEMORY_EMBEDDING_MODEL:
    MEMORY_EMBEDDING_BACKEND:
    MEMORY_EMBEDDING_URL:
    MEMORY_EMBEDDING_KEY:
    MEMORY_RECALL_DEADLINE:
    MEMORY_SEARCH_CACHE:
    MEMORY_LLM_URL:
    MEMORY_LLM_MODEL:
    MEMORY_LLM_KEY:
    MEMORY_LLM_TIMEOUT:
    MEMORY_LLM_CONCURRENCY:
    MEMORY_ERASED_MINUTES:
    MEMORY_OIDC_ISSUER:
    MEMORY_OIDC_CLIENT_ID:
    MEMORY_OIDC_CLIENT_SECRET:
    MEMORY_OIDC_CLAIM:
    MEMORY_OIDC_TENANT:
    MEMORY_OPERATOR_PASSWORD:
    MEMORY_REQUEST_LOG:
    HF_ENDPOINT:
    HF_TOKEN:
  depends_on:
    prepare: {condition: service_completed_successfully}

services:
  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    shm_size: 256mb
    # A failed statement, or the detail of its error, would put conversation text in the log.
    command: [postgres, --log_min_error_statement=panic, --log_error_verbosity=terse, --jit=off]
    environment:
      POSTGRES_USER: memory
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
      POSTGRES_INITDB_ARGS: -E UTF8 --locale-provider=builtin --builtin-locale=C.UTF-8
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=memory]
      interval: 2s
      retries: 60

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]

  # Migrates, fetches the model, and prints the link that creates the first admin.
  prepare:
    <<: *part
    command: [prepare]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}

  web:
    <<: *part
    command: [serve, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s

  worker:
    <<: *part
    build: {context: ., target: worker}
    command: [serve, worker]
    environment:
      <<: *environment
      MEMORY_EMBEDDING_BACKEND: ${WORKER_BACKEND:-${MEMORY_EMBEDDING_BACKEND:-auto}}

  scheduler:
    <<: *part
    command: [serve, scheduler]

volumes:
  postgres:
  home:
