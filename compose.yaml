# A team's server. docs/server.md says what to put in .env.
x-alembic: &alembic
  build: .
  restart: unless-stopped
  environment:
    ALEMBIC_PUBLIC_URL: https://${DOMAIN:?}
    ALEMBIC_SECRET_KEY: ${ALEMBIC_SECRET_KEY:?}
    ALEMBIC_DATABASE_URL: postgresql://alembic:${POSTGRES_PASSWORD:?}@postgres/alembic
    ALEMBIC_REDIS_URL: redis://redis/0
    ALEMBIC_FALLBACK_MODEL: ${ALEMBIC_FALLBACK_MODEL:-}
    ALEMBIC_MONTHLY_BUDGET_USD: ${ALEMBIC_MONTHLY_BUDGET_USD:-25}
    ALEMBIC_MAX_UPLOAD_MB: ${ALEMBIC_MAX_UPLOAD_MB:-}
    ALEMBIC_REQUESTS_PER_MINUTE: ${ALEMBIC_REQUESTS_PER_MINUTE:-}
    ALEMBIC_OIDC_ISSUER: ${ALEMBIC_OIDC_ISSUER:-}
    ALEMBIC_OIDC_CLIENT_ID: ${ALEMBIC_OIDC_CLIENT_ID:-}
    ALEMBIC_OIDC_CLIENT_SECRET: ${ALEMBIC_OIDC_CLIENT_SECRET:-}
    ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
    ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-}
    ANTHROPIC_AUTH_TOKEN: ${ANTHROPIC_AUTH_TOKEN:-}
    ALEMBIC_PRICES_URL: ${ALEMBIC_PRICES_URL:-}
    ALEMBIC_OPENAI_API: ${ALEMBIC_OPENAI_API:-}
    OPENAI_API_KEY: ${OPENAI_API_KEY:-}
    OPENAI_BASE_URL: ${OPENAI_BASE_URL:-}
    FORWARDED_ALLOW_IPS: "*" # Only the proxy can reach the web port.
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_started}

services:
  web: *alembic
  worker:
    <<: *alembic
    command: [alembic, worker]
    stop_grace_period: 2m
  proxy:
    image: caddy:2
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, "${DOMAIN:?}", --to, "web:8000"]
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment: {POSTGRES_USER: alembic, POSTGRES_PASSWORD: "${POSTGRES_PASSWORD:?}"}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck: {test: [CMD, pg_isready, -h, 127.0.0.1, -U, alembic], interval: 2s, retries: 30}
  redis:
    image: redis:7
    restart: unless-stopped

volumes:
  certificates:
  database:
