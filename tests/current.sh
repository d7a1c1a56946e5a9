#!/usr/bin/env bash
# Usage: current.sh BUILD. Builds and tests with the current GCC and libraries of conda-forge. Each file is
# compiled alone, so that one that lacks an include is noticed.
set -euo pipefail
build=$1/current
cd "$(dirname "$0")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh
need libcsv-dev

prefix=${XDG_CACHE_HOME:-$HOME/.cache}/lockstep-current
if [[ ! -d $prefix ]]; then
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge gxx_linux-64 cmake ninja pkg-config \
    'catch2>=3' 'capnproto>=1' libboost-devel cppzmq zeromq cli11 fmt 'spdlog>=1.15' nlohmann_json tomlplusplus xxhash \
    zlib libpng
  # conda-forge has no libcsv, and it is plain C, so Debian's serves.
  cp /usr/include/csv.h "$prefix/include"
  cp -P /usr/lib/*/libcsv.so* "$prefix/lib"
fi
inside() { micromamba run --prefix "$prefix" "$@"; }
inside cmake -S . -B "$build" -G Ninja --log-level=WARNING -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_UNITY_BUILD=OFF
inside cmake --build "$build" --parallel "$(nproc)" -- -k 0
inside ctest --test-dir "$build" --parallel "$(nproc)" --output-on-failure --tests-regex '_test$|golden|mistakes'
