# docker compose up --scale worker=4
#
# Runs a model on a cluster, then in one process, and prints both hashes. Meanwhile http://localhost:7700 shows it.
# docs/operations.md has the variables.

x-role: &role
  image: ${LOCKSTEP_IMAGE:-lockstep}:local
  pull_policy: never
  init: true
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["keys:/keys:ro"]
  depends_on:
    keygen:
      condition: service_completed_successfully

services:
  keygen:
    image: ${LOCKSTEP_IMAGE:-lockstep}:local
    pull_policy: build
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args:
        BASE_IMAGE: ${LOCKSTEP_BASE_IMAGE:-debian:12-slim}
        PROJECT: ${LOCKSTEP_PROJECT:-.}
        EXECUTABLE: ${LOCKSTEP_EXECUTABLE:-lockstep}
    command: keygen --keep /keys/cluster.key
    network_mode: none
    volumes: ["keys:/keys"]

  sink:
    <<: *role
    command: sink --key /keys/cluster.key --bind 0.0.0.0:7702 ${LOCKSTEP_SINK_OPTIONS:-}
    volumes: ["keys:/keys:ro", "runs:/runs"]

  # It cannot know how many workers were asked for, so it starts once they have stopped coming.
  ventilator:
    <<: *role
    command: >-
      ventilator ${LOCKSTEP_RUN:-ecosystem --set creatures=100000 --ticks 600}
      --key /keys/cluster.key --bind 0.0.0.0:7701 --sink sink:7702 --gather 3 --check --watch 0.0.0.0:7700
    ports: ["127.0.0.1:${LOCKSTEP_WATCH_PORT:-7700}:7700"]

  worker:
    <<: *role
    command: >-
      worker --key /keys/cluster.key --ventilator ventilator:7701 --sink sink:7702 --patience 60
      ${LOCKSTEP_WORKER_OPTIONS:---threads 1}

volumes:
  keys:
  runs:
