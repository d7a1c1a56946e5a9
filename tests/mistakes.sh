#!/usr/bin/env bash
# Usage: mistakes.sh COMPILER. Each common mistake must give one error, which says what is wrong.
set -euo pipefail
compiler=$1
cd "$(dirname "$0")"

compile() {
  "$compiler" -std=c++20 -fsyntax-only -I../engine/include "$@" mistakes/mistakes.cpp 2>&1
}

expect() {
  local errors
  errors=$(compile "$1" | grep ' error: ' || true)
  if [[ $(grep -c . <<<"$errors") != 1 || ! $errors =~ $2 ]]; then
    echo "$1 should give one error that matches '$2', but gave: $errors"
    exit 1
  fi
}

compile
expect -DWRITES_THROUGH_CONST 'const-qualified|read-only'
expect -DJOINS_THROUGH_CONST 'const'
expect -DREADS_WHAT_IT_DID_NOT_NAME 'name this component in Near'
expect -DPOINTER_IN_COMPONENT 'cannot hold a pointer'
expect -DPOINTER_IN_PARAMETER 'cannot take this parameter'
expect -DUNKNOWN_PARAMETER 'cannot take this parameter'
expect -DBARE_NUMBER 'cannot take this parameter'
expect -DRETURNS_A_VALUE 'a system returns void'
expect -DSTEP_WITHOUT_OFFSET 'the step of a Fold is'
expect -DSTEP_WITH_SELF 'the step of a Fold is'
expect -DSTEP_WRITES_NEIGHBOUR 'the step of a Fold is'
expect -ffast-math 'Remove -ffast-math'
