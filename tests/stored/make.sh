#!/usr/bin/env bash
# Usage: make.sh EXECUTABLE DIRECTORY. Stores runs and sweeps with a release's build of pinned_models.cpp, and notes
# the XXH3 of what that release then prints. Each line of `expected` has a digest and a command; stored_test.cpp runs
# the commands in order on a copy of the directory.
set -euo pipefail
lockstep=$(realpath "$1")
mkdir -p "$2"
cd "$2"

"$lockstep" run pinned-town --ticks 20 --snapshot-at 7 --workers 3 --out town
"$lockstep" run pinned-country --ticks 20 --seed 5 --snapshot-at 7 --workers 2 --out country
"$lockstep" resume town --from 11 --set thrift=0.25 --out branch
printf 'id,x,y,coins,habits_0,habits_1,owed,lender,awake\n4,1,2,9,0,0,,,1\n90,2,2.5,30,1,1,3.5,4,1\n' >walkers.csv
"$lockstep" run pinned-town --ticks 20 --load walker=walkers.csv --out loaded
"$lockstep" sweep pinned-town --vary thrift=0.1,0.2 --vary walkers=20,30 --seeds 2 --ticks 9 --every 4 --out sweep
# As if killed: the logs go past the last checkpoint, and the sweep lacks its last outcomes.
cp -r town killed
rm killed/closed killed/checkpoints/000000000020
truncate --size=-5 killed/events
cp -r sweep half-sweep
rm half-sweep/results.csv
truncate --size=1500 half-sweep/outcomes
for fault in 0 1 2; do
  "$lockstep" run pinned-corrected --set fault=$fault --ticks 400 --snapshot-at 350 --out corrected-$fault
done

commands() {
  local run name tick
  for run in town branch loaded country; do
    for name in series events hashes; do echo "export $run $name"; done
    for name in $([[ $run == country ]] && echo plot mole person friend vocal || echo walker shop asleep); do
      for tick in 13 20; do echo "export $run $name --presence --tick $tick"; done
    done
    echo "replay $run --tick 17"
    echo "resume $run --ticks 33 --workers 2"
    for name in series events hashes; do echo "export $run $name"; done
  done
  echo "export town walker --every 5 --out out.npy"
  echo "export town events --out out.npy"
  echo "history town 3"
  echo "resume killed --ticks 33"
  echo "export killed events"
  echo "export killed walker"
  echo "export sweep results"
  echo "export sweep results --out out.npy"
  echo "export half-sweep results"
  echo "resume half-sweep"
  echo "export half-sweep results"
  for run in corrected-{0,1,2}; do
    for name in series hashes owner; do echo "export $run $name"; done
  done
}

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -r . "$copy"
commands | while read -ra command; do
  (cd "$copy" && "$lockstep" "${command[@]}" >printed)
  # What `resume` prints has times in it.
  case ${command[*]} in
    resume*) digest=- ;;
    *out.npy) digest=$(xxhsum -H3 <"$copy/out.npy") ;;
    *) digest=$(xxhsum -H3 <"$copy/printed") ;;
  esac
  echo "${digest##* } ${command[*]}"
done >expected
