#!/usr/bin/env bash
# Usage: lint.sh BUILD. Checks the format, lints and types of the benchmarks, with tools that it puts in BUILD/peers.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")"

tools=$build/peers/lint
[[ -d $tools ]] || python3 -m venv "$tools"
"$tools/bin/pip" install --quiet --disable-pip-version-check mypy==2.5.0 ruff==0.17.8
"$tools/bin/ruff" format --check --quiet
"$tools/bin/ruff" check --quiet
"$tools/bin/mypy" --no-error-summary

clang-format-19 --dry-run --Werror ./*.[ch]pp peers/*.[ch]pp
tidy=(clang-tidy-19 --quiet --header-filter='/(ecs_rules|job)\.hpp$')
"${tidy[@]}" -p "$build" workloads.cpp peers/by_hand.cpp

# These need what only the peers need.
if [[ -d $build/peers/entt ]]; then
  "${tidy[@]}" peers/entt.cpp -- -std=c++20 -isystem "$build/peers/entt/include"
else
  echo "skipped clang-tidy on entt.cpp, since run.py has not installed EnTT" >&2
fi
if command -v cargo >/dev/null; then
  (cd peers/rust && cargo fmt --check)
else
  echo "skipped cargo fmt, since cargo is missing" >&2
fi
