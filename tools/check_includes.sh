#!/usr/bin/env bash
# Checks that includes run one way. A folder may include itself, and those on earlier lines of this list.
set -euo pipefail
cd "$(dirname "$0")/.."

order='engine/include
engine/base
engine/numerics
engine/schema
engine/plan engine/storage
engine/space engine/observe
engine/mail
engine/call
engine/collective
engine/tick
record
proto view
ventilator worker sink
cli'

# shellcheck disable=SC2086
grep -rHoE --include='*.[ch]pp' '^#include "[^"]+/' engine ${order#*engine/tick} | awk -F ':#include "' -v order="$order" '
  function folder_of(path, parts) {
    split(path, parts, "/")
    return parts[1] == "lockstep" ? "engine/include" : parts[1] == "engine" ? "engine/" parts[2] : parts[1]
  }
  BEGIN {
    for (line = split(order, lines, "\n"); line > 0; --line)
      for (name = split(lines[line], names, " "); name > 0; --name) rank[names[name]] = line
  }
  {
    from = folder_of($1)
    to = folder_of($2)
    if (from == to || (from in rank && to in rank && rank[to] < rank[from])) next
    print $1 " may not include from " to
    failed = 1
  }
  END { exit failed }'
