#!/usr/bin/env bash
# Usage: bench.sh EXECUTABLE [REPEATS]. Prints nanoseconds per entity and tick, the median of some interleaved runs.
set -euo pipefail
lockstep=$1
repeats=${2:-3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

layouts=("--threads 1" "--threads 2" "--threads 1 --workers 2" "--threads 1 --hashes $scratch/run" "--threads 1 --out $scratch/run")

# Takes a title, and then the model and its options.
row() {
  local title=$1 layout
  shift
  rm -f "$scratch"/times*
  for ((repeat = 0; repeat < repeats; ++repeat)); do
    for layout in "${!layouts[@]}"; do
      rm -rf "$scratch/run"
      # shellcheck disable=SC2086
      "$lockstep" run "$@" ${layouts[layout]} | sed -n 's/.*(\(.*\) ns per.*/\1/p' >>"$scratch/times$layout"
    done
  done
  printf '| %-22s |' "$title"
  for layout in "${!layouts[@]}"; do printf ' %9s |' "$(sort -n "$scratch/times$layout" | sed -n "$(((repeats + 1) / 2))p")"; done
  echo
}

echo "| World                  |  1 thread | 2 threads | 2 workers |    hashed |  recorded |"
echo "|---|--:|--:|--:|--:|--:|"
row "ecosystem, 10,000" ecosystem --ticks 2000
row "ecosystem, 1M" ecosystem --set creatures=1e6 --ticks 100
row "flocking, 400" flocking --set birds=400 --set density=0.017778 --set radius=15 --ticks 5000
row "flocking, 1M" flocking --set birds=1e6 --set density=0.017778 --set radius=15 --ticks 20
row "life, 256 by 256" life --ticks 1000
row "life, 1M" life --set width=1000 --set height=1000 --ticks 100
row "epidemic, 10,000" epidemic --ticks 60
row "epidemic, 1M" epidemic --set people=1e6 --ticks 100
row "wolf-sheep, 100 by 100" wolf-sheep --ticks 1000
row "wolf-sheep, 1M cells" wolf-sheep --set width=1000 --set height=1000 --set sheep=1e5 --set wolves=5e4 --ticks 50
row "schelling, 8,000" schelling --ticks 20
row "schelling, 800,000" schelling --set width=1000 --set height=1000 --set agents=8e5 --ticks 20
