#!/usr/bin/env bash
# Usage: portable.sh BUILD. Checks the golden hashes under other compilers, options and CPUs, and runs a mixed cluster.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh
need g++ qemu-user lld-19 mmdebstrap

# Takes a name, a compiler, its options, a target, and then options for CMake.
build_variant() {
  echo "== $1"
  CXX=$2 cmake -S . -B "$build/$1" -G Ninja --log-level=WARNING -DCMAKE_CXX_FLAGS_RELEASE="$3" \
    -DLOCKSTEP_WARNINGS_AS_ERRORS=ON -DCMAKE_CXX_COMPILER_LAUNCHER=ccache "${@:5}" >/dev/null
  cmake --build "$build/$1" --parallel "$(nproc)" --target "$4" -- -k 0 | grep -v '^\[' || [[ ${PIPESTATUS[0]} == 0 ]]
}

check_variant() {
  build_variant "${@:1:3}" golden "${@:4}"
  "$build/$1/bin/golden" tests/golden.txt
}

make_sysroot() {
  local packages=libstdc++-12-dev,libcapnp-dev,libcsv-dev,libfmt-dev,libspdlog-dev,libxxhash-dev,libzmq3-dev,cppzmq-dev
  packages+=,libboost-dev,libcli11-dev,libtomlplusplus-dev,nlohmann-json3-dev,catch2,capnproto,zlib1g-dev,libpng-dev
  rm -rf "$1"
  mkdir -p "$1"
  as_root mmdebstrap --quiet --variant=extract --architectures=arm64 --include=$packages --skip=output/dev bookworm |
    tar -C "$1" -x --exclude=./dev
  find "$1" -type l -lname '/*' -exec sh -c 'ln -sfn "$0$(readlink "$1")" "$1"' "$1" {} \;
  cp tests/portable.sh "$1/made-by"
}

check_variant gcc g++ -O3
check_variant gcc-unoptimised g++ -O0
check_variant clang-unoptimised clang++-19 -O0 -DCMAKE_UNITY_BUILD=OFF

cmake --build "$build" --target golden >/dev/null
for cpu in qemu64 max; do
  echo "== x86-64 as $cpu"
  qemu-x86_64 -cpu $cpu "$build/bin/golden" tests/golden.txt
done

sysroot=${XDG_CACHE_HOME:-$HOME/.cache}/lockstep-arm64
cmp -s tests/portable.sh "$sysroot/made-by" || make_sysroot "$sysroot"
export PKG_CONFIG_SYSROOT_DIR=$sysroot PKG_CONFIG_LIBDIR=$sysroot/usr/lib/aarch64-linux-gnu/pkgconfig:$sysroot/usr/share/pkgconfig
for target in golden lockstep; do
  build_variant aarch64 clang++-19 -O2 $target -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_CXX_COMPILER_TARGET=aarch64-linux-gnu -DCMAKE_SYSROOT="$sysroot" -DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld-19 \
    -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER -DCAPNP_EXECUTABLE=/usr/bin/capnp -DCAPNPC_CXX_EXECUTABLE=/usr/bin/capnpc-c++
done
on_arm=(qemu-aarch64 -L "$sysroot")
"${on_arm[@]}" "$build/aarch64/bin/golden" tests/golden.txt

echo "== a cluster of one x86-64 and one aarch64 worker"
scratch=$(mktemp -d)
trap 'stop_jobs; rm -rf "$scratch"' EXIT
lockstep=$build/bin/lockstep
"$lockstep" keygen "$scratch/key"

# Prints the address of the role that logs to this file.
address_in() {
  for _ in {1..200}; do
    grep -qs 'listening on port' "$1" && break
    sleep 0.05
  done
  sed -n 's/.*listening on port \([0-9]*\).*/127.0.0.1:\1/p' "$1"
}

grep -v '^arithmetic\|^pinned' tests/golden.txt | sort -u -k 1,1 >"$scratch/runs"
while read -r model ticks hash parameters; do
  settings=()
  for parameter in $parameters; do settings+=(--set "$parameter"); done
  log=$scratch/$model
  "$lockstep" sink --key "$scratch/key" --bind 127.0.0.1:0 2>"$log.sink" &
  peers=(--key "$scratch/key" --sink "$(address_in "$log.sink")")
  "$lockstep" ventilator "$model" --ticks "$ticks" "${settings[@]}" --workers 2 --bind 127.0.0.1:0 "${peers[@]}" >"$log" 2>"$log.ventilator" &
  peers+=(--ventilator "$(address_in "$log.ventilator")" --threads 1)
  "$lockstep" worker "${peers[@]}" 2>"$log.x86" &
  "${on_arm[@]}" "$build/aarch64/bin/lockstep" worker "${peers[@]}" 2>"$log.arm"
  wait
  grep -q 'neon vector code' "$log.arm"
  grep -q "$hash" "$log" || { cat "$log"* && exit 1; }
  echo "$model gives its golden hash"
done <"$scratch/runs"
echo "portable passed"
