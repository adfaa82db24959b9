# Everything on one machine, with ports on loopback only. See docs/deploying.md.
name: factstream

x-restricted: &restricted
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  volumes: [data:/data]

x-command: &command
  <<: *restricted
  image: factstream-workers:compose
  pull_policy: never
  # Your own FACTSTREAM_* variables.
  env_file: [{ path: factstream.env, required: false }]
  environment:
    FACTSTREAM_KAFKA_SERVERS: kafka:19092
    FACTSTREAM_TRITON_URL: triton:8001
    FACTSTREAM_DATABASE_URL: postgresql://factstream:${POSTGRES_PASSWORD}@postgres/factstream
    FACTSTREAM_METRICS_HOST: 0.0.0.0

x-worker: &worker
  <<: *command
  restart: unless-stopped
  stop_grace_period: 30s
  depends_on:
    kafka: { condition: service_started }
    postgres: { condition: service_started }
    prepare: { condition: service_completed_successfully }

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: [127.0.0.1:9092:9092]
    volumes: [kafka:/var/lib/kafka/data]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1

  # It holds the only lasting record of labels and decisions: see docs/database.md for backups.
  postgres:
    image: postgres:18
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: factstream
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password of letters and digits, and put it in deploy/.env}
    volumes: [postgres:/var/lib/postgresql]

  # Downloads the models and builds their engines into the volume, once.
  prepare:
    <<: *command
    build: { context: .., dockerfile: deploy/workers.Dockerfile }
    pull_policy: build
    command: [prepare, models]

  triton:
    <<: *restricted
    build: { context: .., dockerfile: deploy/triton.Dockerfile }
    command: [--allow-gpu-metrics=false]
    shm_size: 1gb
    restart: unless-stopped
    depends_on:
      prepare: { condition: service_completed_successfully }
    healthcheck:
      # Docker restarts no unhealthy container, so a Triton that did answer, and no longer does, is ended.
      test: "if factstream probe; then touch /tmp/answered; else test -e /tmp/answered && kill 1; exit 1; fi"
      interval: 30s
      timeout: 45s
      start_period: 5m

  screen: { <<: *worker, command: [worker, screen] }
  verify: { <<: *worker, command: [worker, verify] }
  queue: { <<: *worker, command: [worker, queue] }
  trends: { <<: *worker, command: [worker, trends] }
  deliver: { <<: *worker, command: [worker, deliver] }

  # Put COMPOSE_PROFILES=follow and FOLLOW_URL in deploy/.env.
  follow:
    <<: *worker
    profiles: [follow]
    command: [follow, "${FOLLOW_PLATFORM:-jetstream}", "${FOLLOW_URL:-}"]

  # docker compose run --rm factstream status
  factstream:
    <<: *command
    profiles: [commands]
    working_dir: /files
    volumes: [data:/data, "${FILES:-../examples}:/files:ro"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: [127.0.0.1:9090:9090]
    volumes: [./prometheus:/etc/prometheus:ro, prometheus:/prometheus]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: [127.0.0.1:3000:3000]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?choose a password for Grafana's admin, and put it in deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana

volumes: { data: {}, kafka: {}, postgres: {}, prometheus: {}, grafana: {} }
