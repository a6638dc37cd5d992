# A driver and two executors, which see the folder that you run these commands in. See docs/cluster.md.
#
#   docker compose up -d
#   docker compose run --rm submit examples/word-count.ts -- examples/data/books
#   docker compose up -d --scale executor=4

x-container: &container
  build: .
  user: ${CROUPIER_USER:-1000:1000}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-environment: &environment
  CROUPIER_DRIVER: driver:7077
  # The driver generates the token, and the others read it from the volume.
  CROUPIER_TOKEN_FILE: /run/croupier/token
  # Only these containers are on the network, so their links do without TLS.
  CROUPIER_TRUSTED_NETWORK: "true"

x-folder: &folder
  type: bind
  source: ${PWD:-.}
  target: /work

services:
  driver:
    <<: *container
    command: [driver]
    environment:
      <<: *environment
      CROUPIER_UI: 0.0.0.0:4040
    ports: ["127.0.0.1:7077:7077", "127.0.0.1:4040:4040"]
    volumes: [token:/run/croupier, /scratch]
    restart: unless-stopped
    deploy:
      resources:
        limits: { cpus: "1", memory: 1g }

  executor:
    <<: *container
    command: [executor, --drain-seconds, "60"]
    environment: *environment
    volumes: [token:/run/croupier:ro, /scratch, *folder]
    depends_on: [driver]
    # A drained executor exits with 0, and stays down.
    restart: on-failure
    stop_grace_period: 70s
    deploy:
      replicas: 2
      resources:
        # An executor takes a slot for each CPU, and 512m for each slot.
        limits: { cpus: "2", memory: 1280m }

  submit:
    <<: *container
    profiles: [submit]
    entrypoint: [croupier, submit]
    environment: *environment
    volumes: [token:/run/croupier:ro, *folder]
    depends_on:
      driver: { condition: service_healthy }
      executor: { condition: service_started }
    healthcheck: { disable: true }
    deploy:
      resources:
        limits: { cpus: "2", memory: 2g }

volumes:
  token:
