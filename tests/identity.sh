#!/usr/bin/env bash
# What changes the digest of a model's code, and what does not.
set -euo pipefail
script=$(realpath "$(dirname "$0")/../cmake/LockstepIdentifyModel.cmake")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

write_project() {
  mkdir -p include
  cat >one.cpp <<'CODE'
#include <lockstep/lockstep.hpp>
#include <rates.hpp>
const char* const text = "a // b; [c] \" /* d";
const int many = 10'000 + '"' + SCALE;  // Isn't "this" a comment?
LOCKSTEP_MODEL("one", "") { step(1 - -2); }
CODE
  echo 'LOCKSTEP_MODEL("two", "") { other(3); }' >two.cpp
  echo '#include "deep.hpp"' >include/rates.hpp
  echo 'constexpr double rate = 0.5;' >include/deep.hpp
  echo 'int helper() { return 4; }' >helper.cpp
  cat >identity.cmake <<LIST
set(SOURCES $scratch/one.cpp $scratch/two.cpp $scratch/helper.cpp)
set(DIRECTORIES $scratch/include)
set(DEFINITIONS SCALE=2 UNUSED=1)
set(OPTIONS " -O3 -DNDEBUG")
LIST
}

digests() {
  cmake -DIDENTITY="$scratch/identity" -P "$script"
  sed -n 's/^ *"\(one\|two\) \([0-9a-f]*\).*/\1 \2/p' identity.cpp
}

# Takes the models whose digests should change, a file, and a sed script that edits it.
expect() {
  write_project
  local before changed
  before=$(digests)
  cp "$2" unedited
  sed -i "$3" "$2"
  ! cmp -s "$2" unedited || { echo "'$3' changes nothing" && exit 1; }
  changed=$(comm -13 <(echo "$before") <(digests) | cut -d ' ' -f 1 | xargs)
  [[ $changed == "$1" ]] || { echo "'$3' in $2 changes the digests of '$changed', not '$1'" && exit 1; }
}

expect one one.cpp "s/10'000/10'001/"
expect one one.cpp 's/ b;/ B;/'
expect one one.cpp 's/\* d/* D/'
expect one one.cpp 's/1 - -2/1 --2/'
expect one include/deep.hpp 's/0.5/0.6/'
expect one identity.cmake 's/SCALE=2/SCALE=3/'
expect one identity.cmake 's/-O3/-DSCALE=9/'
expect two two.cpp 's/3/4/'
expect 'one two' helper.cpp 's/4/5/'
expect 'one two' two.cpp '1i #include "include/deep.hpp"'
expect '' one.cpp 's/a comment/still a comment/'
expect '' one.cpp 's/$/\r/; s/ = /\n\t=\/* new *\/ /'
expect '' identity.cmake 's/UNUSED=1/UNUSED=2/; s/-O3 -DNDEBUG/-O0/'
echo "identity passed"
