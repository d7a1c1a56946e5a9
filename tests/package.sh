#!/usr/bin/env bash
# Usage: package.sh BUILD COMPILER. Builds the starter project outside the checkout, in each way that a user can.
set -euo pipefail
build=$1
export CXX=$2
source_directory=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
# shellcheck source=tools/packages.sh
source "$source_directory/tools/packages.sh"
trap 'stop_jobs; rm -rf "$scratch"' EXIT
cp -r "$source_directory/examples/starter" "$scratch/starter"
cd "$scratch"

# Takes a directory, and then options for CMake. Prints the hash, which two workers and one process must agree on.
build_and_run() {
  cmake -S starter -B "$1" -G Ninja --log-level=WARNING "${@:2}" >&2
  cmake --build "$1" >&2
  "$1/rumour" run rumour --workers 2 --check | awk '$1 == "cluster" { print $3 }'
}

cmake --install "$build" --prefix installed >/dev/null
installed=$(build_and_run from-install -DCMAKE_PREFIX_PATH="$scratch/installed")
from-install/rumour verify rumour --ticks 20

cpack --config "$build/CPackConfig.cmake" -B package >/dev/null
dpkg-deb --extract package/*.deb unpacked
packaged=$(build_and_run from-package -DCMAKE_PREFIX_PATH="$scratch/unpacked/usr")

# A repository of the files as they are now, committed or not.
mkdir repository
tar -C "$source_directory" --exclude=./.git --exclude='./build*' -c . | tar -C repository -x
git -C repository init --quiet
git -C repository add .
git -C repository -c user.name=test -c user.email=test@localhost commit --quiet --message test
fetched=$(build_and_run from-git -DLOCKSTEP_GIT_URL="file://$scratch/repository" -DCMAKE_BUILD_TYPE=None)

echo "installed $installed, packaged $packaged, fetched $fetched"
[[ -n $installed && $installed == "$packaged" && $installed == "$fetched" ]]

# Takes the directory of a build, a sed script that edits the starter, and words that the build's refusal must have.
expect_refusal() {
  sed "$2" "$source_directory/examples/starter/rumour.cpp" >starter/rumour.cpp
  if cmake --build "$1" >log 2>&1; then
    echo "'$2' was not refused"
    exit 1
  fi
  tr -s ' \n' ' ' <log | grep -o "$3"
}

# A build with one constant changed may neither go on with a run or a sweep, nor work on one.
from-install/rumour run rumour --ticks 3 --out run
from-install/rumour sweep rumour --ticks 3 --out sweep
from-package/rumour resume run --ticks 4
from-install/rumour keygen key
sed -i 's/source.hops + 1/source.hops + 2/' starter/rumour.cpp
cmake --build from-install >&2
from-package/rumour sweep rumour --key key --bind 127.0.0.1:0 2>sweep.log &
until grep -qs 'listening on port' sweep.log; do sleep 0.05; done
port=$(sed -n 's/.*listening on port \([0-9]*\).*/\1/p' sweep.log)
for command in "resume run --ticks 5" "resume sweep" "worker --key key --ventilator 127.0.0.1:$port"; do
  # shellcheck disable=SC2086
  from-install/rumour $command 2>log && exit 1
  grep 'source code with digest' log
done
from-package/rumour worker --key key --ventilator "127.0.0.1:$port"
wait $!
from-install/rumour resume run --ticks 5 --out branch

cmake -S starter -B from-install -DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON -DCMAKE_NM="$(command -v nm)" >&2
expect_refusal from-install 's/position.x += /position.x += std::sin(position.y) + /' \
  "rumour.cpp calls the C library's sinf.*lockstep::math::sin"
expect_refusal from-install 's/position.x += /thread_local float calls = 0; position.x += ++calls + /' \
  "rumour.cpp has the thread_local variable calls"
