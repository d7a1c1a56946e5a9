#!/usr/bin/env bash
# Usage: vectorised.sh CLANG OPTIONS. No result shows that a loop has become scalar, so this counts Clang's remarks.
set -euo pipefail
cd "$(dirname "$0")"
remarks=$("$@" -std=c++20 -O3 -I../engine/include -Rpass=loop-vectorize -c vectorised.cpp -o /dev/null 2>&1)

# Each function has two loops for each of two vector widths.
expect() {
  local found
  found=$(grep -c "detail/$1:.* remark: vectorized loop" <<<"$remarks" || true)
  if ((found != 4 * $2)); then
    echo "$found loops of $1 are vector code, and $((4 * $2)) should be"
    exit 1
  fi
}
expect kernel.hpp 3
expect fold.hpp 1
