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
export COMPOSE_PROJECT_NAME=lockstep-test-$$ LOCKSTEP_IMAGE=lockstep-test
scratch=$(mktemp -d)
trap '$COMPOSE down --volumes --timeout 1 >/dev/null 2>&1; rm -rf "$scratch"' EXIT

fail() {
  $COMPOSE logs --no-color >&2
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

# Containers may have no way out where the host has one, so the build borrows the host's network.
build_image() {
  docker build --quiet --network host --file deploy/Dockerfile --tag $LOCKSTEP_IMAGE:local \
    --build-arg "BASE_IMAGE=${LOCKSTEP_BASE_IMAGE:-debian:12-slim}" .
  [[ $(docker image inspect --format '{{.Config.User}}' $LOCKSTEP_IMAGE:local) == 10001:10001 ]] || fail "the image runs as root"
  echo "the image takes $(($(docker image inspect --format '{{.Size}}' $LOCKSTEP_IMAGE:local) / 1000000)) MB"
}

hash_of() {
  "$lockstep" run "$@" | awk '$1 == "hash" { print $2 }'
}

three_workers() {
  # shellcheck disable=SC2086
  timeout 300 $COMPOSE up --no-build --no-color --scale worker=3 >"$scratch/log" 2>&1 || fail "the cluster did not end by itself"
  local expected
  expected=$(hash_of ecosystem --set creatures=100000 --ticks 600)
  for line in "on 3 workers, after" "cluster hash        $expected" "single-process hash $expected"; do
    grep --fixed-strings "$line" "$scratch/log" || fail "the log lacks: $line"
  done
  [[ $($COMPOSE ps --all --quiet | xargs docker wait | sort -u) == 0 ]] || fail "a container ended badly"
}

choose_base
build_image
three_workers
echo "compose passed"
