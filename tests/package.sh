#!/usr/bin/env bash
# Usage: package.sh BUILD COMPILER. Builds the starter project outside the checkout, in each way that a user can.
set -euo pipefail
build=$1
export CXX=$2
source_directory=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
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

sed -i 's/position.x += /position.x += std::sin(position.y) + /' starter/rumour.cpp
if cmake --build from-install >log 2>&1; then
  echo "a model that calls the C library's sin was not refused"
  exit 1
fi
tr -s ' \n' ' ' <log | grep -o "rumour.cpp calls the C library's sinf.*lockstep::math::sin"
