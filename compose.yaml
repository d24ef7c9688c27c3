# Settings go in .env beside this file; docs/reference/settings.md lists them.
services:
  # Runs once: makes the database's password on the first start.
  secrets:
    image: ${CTXBOX_POSTGRES_IMAGE:-postgres:17}
    network_mode: none
    entrypoint: [sh, -euc]
    command:
      - |
        cd /secrets
        [ -s password ] || { od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > draft; mv draft password; }
        umask 077
        echo "*:*:*:ctxbox:$$(cat password)" > pgpass
    volumes:
      - secrets:/secrets

  postgres:
    image: ${CTXBOX_POSTGRES_IMAGE:-postgres:17}
    restart: unless-stopped
    depends_on:
      secrets: { condition: service_completed_successfully }
    environment:
      POSTGRES_USER: ctxbox
      POSTGRES_PASSWORD_FILE: /secrets/password
    shm_size: 256m
    volumes:
      - postgres:/var/lib/postgresql/data
      - secrets:/secrets:ro
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ctxbox]
      interval: 3s
      retries: 40

  # Builds the language images that are missing and migrates the database, then serves.
  server:
    image: ${CTXBOX_SERVER_IMAGE:-ctxbox-server}
    build:
      context: .
      dockerfile: images/server/Dockerfile
      network: ${CTXBOX_BUILD_NETWORK:-default} # current buildx refuses `host` from Compose
      args:
        BASE_IMAGE: ${CTXBOX_BASE_IMAGE:-debian:trixie-slim}
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    cap_add: [DAC_READ_SEARCH] # to look for secret files in projects of mode 0700
    security_opt: ["no-new-privileges:true", "label=disable"] # SELinux would deny the socket and the roots
    restart: unless-stopped
    init: true
    stop_grace_period: 150s # more than the longest CTXBOX_SHUTDOWN_SECONDS
    logging: &rotated
      driver: json-file
      options: { max-size: 20m, max-file: "5" }
    depends_on:
      postgres: { condition: service_healthy }
    ports:
      - "${CTXBOX_BIND:-127.0.0.1}:${CTXBOX_PORT:-8765}:8765"
    environment:
      CTXBOX_DATABASE_URL: postgresql://ctxbox@postgres/ctxbox
      PGPASSFILE: /secrets/pgpass
      CTXBOX_ROOTS_MOUNTED_AT: /roots
      FORWARDED_ALLOW_IPS: 172.16.0.0/12,192.168.0.0/16 # Docker's networks, where Caddy is
      # These pass through from .env or the shell.
      http_proxy: # these four are for image builds
      https_proxy:
      no_proxy:
      DOCKER_AUTH_CONFIG:
      CTXBOX_DOMAIN:
      CTXBOX_ALLOWED_HOSTS:
      CTXBOX_SHUTDOWN_SECONDS:
      CTXBOX_LOG_LEVEL:
      CTXBOX_WORKSPACE_ROOTS:
      CTXBOX_SECRET_PATTERNS:
      CTXBOX_SESSION_RETENTION_DAYS:
      CTXBOX_ABANDONED_SESSION_DAYS:
      CTXBOX_MAX_SESSION_MIB:
      CTXBOX_MAX_SESSIONS_MIB_PER_USER:
      CTXBOX_MAX_HIDDEN_PATHS:
      CTXBOX_MAX_WORKSPACE_FOLDERS:
      CTXBOX_MIRROR_QUOTA_MIB:
      CTXBOX_MIRROR_IDLE_DAYS:
      CTXBOX_DEFAULT_TIMEOUT_MS:
      CTXBOX_MEMORY_MIB:
      CTXBOX_SCRATCH_MIB:
      CTXBOX_CPUS:
      CTXBOX_MAX_PROCESSES:
      CTXBOX_MAX_OUTPUT_MIB:
      CTXBOX_RUNTIME:
      CTXBOX_MAX_RUNS:
      CTXBOX_MAX_RUNS_PER_USER:
      CTXBOX_MAX_QUEUED_PER_USER:
      CTXBOX_REQUESTS_PER_SECOND:
      CTXBOX_REQUEST_BURST:
      CTXBOX_BODY_STALL_SECONDS:
      CTXBOX_POOL_SIZE:
      CTXBOX_POOL_DEPTH:
      CTXBOX_POOL_IDLE_SECONDS:
      CTXBOX_NETWORK_ALLOW:
      CTXBOX_NETWORK_PRIVATE:
      CTXBOX_NETWORK_CA_FILE:
      CTXBOX_PROXY_NETWORKS:
      CTXBOX_FETCH_PUBLIC:
      CTXBOX_FETCH_MAX_MIB:
      CTXBOX_FETCH_CACHE_HOURS:
      CTXBOX_BASE_IMAGE:
      CTXBOX_IMAGES:
      CTXBOX_BUILD_NETWORK:
      CTXBOX_PACKAGES:
      CTXBOX_PACKAGES_QUOTA_MIB:
      CTXBOX_PACKAGES_IDLE_DAYS:
      CTXBOX_OUTPUT_RETENTION_DAYS:
      CTXBOX_MAX_OUTPUTS_MIB_PER_USER:
      CTXBOX_EXECUTION_RETENTION_DAYS:
      CTXBOX_MAX_EXECUTION_RECORDS:
    volumes:
      - ${CTXBOX_DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      - secrets:/secrets:ro
      - state:/var/lib/ctxbox
      # One root. For more, scripts/up writes compose.override.yaml, with root N at /roots/N.
      - type: bind
        source: ${CTXBOX_WORKSPACE_ROOTS:-/dev/null}
        target: /roots/0
        read_only: true
    healthcheck:
      test: [CMD, python3, -Sc, "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:8765/readyz', timeout=5)"]
      interval: 10s
      start_period: 30m

  # TLS, for a team: set COMPOSE_PROFILES=tls and CTXBOX_DOMAIN.
  caddy:
    profiles: [tls]
    image: ${CTXBOX_CADDY_IMAGE:-caddy:2}
    read_only: true
    tmpfs: [/tmp, /config]
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE, DAC_READ_SEARCH] # the second, for a key of mode 0600
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    logging: *rotated
    ports:
      - "${CTXBOX_TLS_BIND:-0.0.0.0}:${CTXBOX_TLS_PORT:-443}:443"
    environment:
      CTXBOX_DOMAIN: ${CTXBOX_DOMAIN:-localhost}
      CTXBOX_TLS: ${CTXBOX_TLS:-internal}
    volumes:
      - ./images/caddy/Caddyfile:/etc/caddy/Caddyfile:ro,z # z: lets SELinux allow it
      - ./certs:/certs:ro,z
      - caddy:/data

volumes:
  caddy:
  postgres:
  secrets:
  state:
