# The sink and ventilator of a cluster that spans machines. docs/operations.md has the steps.
#
#   LOCKSTEP_KEY=cluster.key LOCKSTEP_RUN="ecosystem --set creatures=1e7 --ticks 100000" \
#     docker compose -f deploy/coordinator.yml up -d

x-role: &role
  image: ${LOCKSTEP_IMAGE:-lockstep}:local
  pull_policy: never
  init: true
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  secrets: [cluster.key]
  restart: on-failure:5
  stop_grace_period: 5m
  healthcheck:
    test: [CMD, lockstep, health, /tmp/health]
    interval: 10s

services:
  sink:
    <<: *role
    command: >-
      sink --key /run/secrets/cluster.key --health /tmp/health --bind 0.0.0.0:7702
      --out /runs/${LOCKSTEP_NAME:-run}
    ports: ["${LOCKSTEP_PUBLISH_ON:-0.0.0.0}:${LOCKSTEP_SINK_PORT:-7702}:7702"]
    volumes: ["runs:/runs"]

  ventilator:
    <<: *role
    command: >-
      ventilator ${LOCKSTEP_RUN:?say what to run, such as ecosystem --ticks 1000}
      --key /run/secrets/cluster.key --health /tmp/health --bind 0.0.0.0:7701 --sink sink:7702 --watch 0.0.0.0:7700
    ports:
      - "${LOCKSTEP_PUBLISH_ON:-0.0.0.0}:${LOCKSTEP_VENTILATOR_PORT:-7701}:7701"
      - "127.0.0.1:${LOCKSTEP_WATCH_PORT:-7700}:7700"
    depends_on: [sink]

secrets:
  cluster.key:
    file: ${LOCKSTEP_KEY:?give the path of the cluster key}

volumes:
  runs:
