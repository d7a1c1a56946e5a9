# Workers for a coordinator on another machine. They need only the key. docs/operations.md has the steps.
#
#   LOCKSTEP_KEY=cluster.key LOCKSTEP_COORDINATOR=head.example docker compose -f deploy/workers.yml up -d

services:
  worker:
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
    command: >-
      worker --key /run/secrets/cluster.key --health /tmp/health
      --ventilator ${LOCKSTEP_COORDINATOR:?give the host of the coordinator}:${LOCKSTEP_VENTILATOR_PORT:-7701}
      --sink ${LOCKSTEP_COORDINATOR}:${LOCKSTEP_SINK_PORT:-7702}
      ${LOCKSTEP_WORKER_OPTIONS:-}

secrets:
  cluster.key:
    file: ${LOCKSTEP_KEY:?give the path of the cluster key}
