#!/usr/bin/env bash
# Usage: compose.sh EXECUTABLE. Runs the real Compose files, and compares their hashes with the executable's own.
set -euo pipefail
lockstep=$(realpath "$1")
cd "$(dirname "$0")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh

docker info >/dev/null || { echo "These tests need a Docker engine." >&2 && exit 1; }
if [[ -z ${COMPOSE:-} ]]; then
  if docker compose version >/dev/null 2>&1; then COMPOSE="docker compose"; else COMPOSE=docker-compose; fi
  command -v "${COMPOSE%% *}" >/dev/null || need docker-compose
fi
need curl
export LOCKSTEP_IMAGE=lockstep-test LOCKSTEP_WATCH_PORT=$((15000 + $$ % 5000))
scratch=$(mktemp -d)
read -ra compose <<<"$COMPOSE"
all_in_one=("${compose[@]}" --project-name "lockstep-test-$$")
coordinator=("${compose[@]}" --project-name "lockstep-test-$$-head" --file deploy/coordinator.yml)
remote=("${compose[@]}" --project-name "lockstep-test-$$-remote" --file deploy/workers.yml)

for_each_project() {
  "${all_in_one[@]}" "$@" || true
  [[ -n ${LOCKSTEP_KEY:-} ]] || return 0
  "${remote[@]}" "$@" || true
  "${coordinator[@]}" "$@" || true
}

clean_up() {
  for_each_project down --volumes --timeout 0
  docker network rm "lockstep-test-$$-host" || true
  rm -rf "$scratch"
}
trap 'clean_up >/dev/null 2>&1' EXIT

fail() {
  for_each_project logs --no-color >&2
  echo "FAILED: $*" >&2
  exit 1
}

# Where no image can be pulled, the base is made from the packages that this machine can reach.
choose_base() {
  if [[ -z ${LOCKSTEP_BASE_IMAGE:-} ]] && ! timeout 60 docker pull --quiet debian:12-slim >/dev/null 2>&1; then
    export LOCKSTEP_BASE_IMAGE=lockstep-test-base:12
    docker image inspect $LOCKSTEP_BASE_IMAGE >/dev/null 2>&1 && return
    need mmdebstrap
    as_root mmdebstrap --quiet --variant=apt bookworm | docker import - $LOCKSTEP_BASE_IMAGE
  fi
}

check_image() {
  [[ $(docker image inspect --format '{{.Config.User}}' $LOCKSTEP_IMAGE:local) == 10001:10001 ]] || fail "the image runs as root"
  echo "the image takes $(($(docker image inspect --format '{{.Size}}' $LOCKSTEP_IMAGE:local) / 1000000)) MB"
}

hash_of() {
  "$lockstep" run "$@" | awk '$1 == "hash" { print $2 }'
}

three_workers() {
  timeout 1200 "${all_in_one[@]}" up --no-color --scale worker=3 >"$scratch/log" 2>&1 ||
    fail "it did not build, or did not end by itself: $(tail -n 30 "$scratch/log")"
  local expected
  expected=$(hash_of ecosystem --set creatures=100000 --ticks 600)
  for line in "on 3 workers, after" "cluster hash        $expected" "single-process hash $expected"; do
    grep --fixed-strings "$line" "$scratch/log" || fail "the log lacks: $line"
  done
  [[ $("${all_in_one[@]}" ps --all --quiet | xargs docker wait | sort -u) == 0 ]] || fail "a container ended badly"
}

# Waits until the latest epoch that the ventilator has begun has this many workers.
await_workers() {
  for _ in {1..300}; do
    docker logs "$ventilator" 2>&1 | grep 'running ecosystem' | tail -n 1 | grep "on $1 worker" && return
    sleep 0.2
  done
  fail "the run did not come to $1 workers"
}

scale_to() {
  "${remote[@]}" up --detach --no-recreate --scale "worker=$1"
  await_workers "$1"
}

# The workers share no network or volume with the coordinator, and reach it through ports published on the
# host's address in a network of the test's own.
rescale_across_machines() {
  "$lockstep" keygen "$scratch/key"
  chmod 644 "$scratch/key"
  docker network create "lockstep-test-$$-host" >/dev/null
  LOCKSTEP_COORDINATOR=$(docker network inspect "lockstep-test-$$-host" --format '{{(index .IPAM.Config 0).Gateway}}')
  local port=$((20000 + $$ % 5000 * 2)) run=(ecosystem --set creatures=20000 --ticks 1500)
  export LOCKSTEP_COORDINATOR LOCKSTEP_KEY=$scratch/key LOCKSTEP_RUN="${run[*]} --realtime" LOCKSTEP_WORKER_OPTIONS="--threads 1"
  export LOCKSTEP_VENTILATOR_PORT=$port LOCKSTEP_SINK_PORT=$((port + 1)) LOCKSTEP_PUBLISH_ON=$LOCKSTEP_COORDINATOR
  "${coordinator[@]}" up --detach
  ventilator=$("${coordinator[@]}" ps --quiet ventilator)
  scale_to 2
  [[ $(docker port "$ventilator" 7700) == 127.0.0.1:$LOCKSTEP_WATCH_PORT ]] || fail "the page is not on loopback alone"
  curl --silent --noproxy '*' --output "$scratch/state" "http://127.0.0.1:$LOCKSTEP_WATCH_PORT/state"
  grep --quiet '"model":"ecosystem"' "$scratch/state" || fail "the page does not show the run"
  scale_to 5
  scale_to 3
  docker kill "$("${remote[@]}" ps --quiet worker | head -n 1)" >/dev/null
  await_workers 2
  local cut_off
  cut_off=$(docker ps --quiet --filter "name=lockstep-test-$$-remote" | head -n 1)
  docker network disconnect "lockstep-test-$$-remote_default" "$cut_off"
  await_workers 1
  docker network connect "lockstep-test-$$-remote_default" "$cut_off"
  await_workers 2
  docker exec "$ventilator" lockstep health /tmp/health
  [[ $(timeout 120 docker wait "$ventilator") == 0 ]] || fail "the rescaled run failed"
  docker logs "$ventilator" 2>/dev/null | tee "$scratch/result"
  grep --quiet "$(hash_of "${run[@]}")" "$scratch/result" || fail "the rescaled run has another hash"
  grep --quiet 'recoveries  *2$' "$scratch/result" || fail "only the kill and the partition should have caused rollbacks"
}

choose_base
# As for a new user, `up` has to build the image. Its layers stay, so this costs little the second time.
docker image rm --no-prune --force $LOCKSTEP_IMAGE:local >/dev/null 2>&1 || true
three_workers
check_image
rescale_across_machines
echo "compose passed"
