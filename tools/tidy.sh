#!/usr/bin/env bash
# Usage: tidy.sh BUILD FILE. Runs clang-tidy, unless it has passed on the same text, headers, options and checks before.
set -euo pipefail
build=$1
file=$2

# Ninja knows every file that the file's object was built from.
command=$(grep -m 1 -- "-o [^ ]* -c $file" "$build/compile_commands.json")
object=$(grep -o -- "-o [^ ]* -c " <<<"$command" | cut -d ' ' -f 2)
digest=$({
  cat .clang-tidy
  clang-tidy-19 --version
  echo "$command"
  ninja -C "$build" -t deps "$object" | sed -n '/\/Unity\//d; s/^ \+//p' | (cd "$build" && xargs cat)
} | sha256sum)
stamp=${XDG_CACHE_HOME:-$HOME/.cache}/lockstep-tidy/${digest%% *}
[[ ! -e $stamp ]] || exit 0
clang-tidy-19 -p "$build" --config-file .clang-tidy --quiet "$file" 2> >(grep -v 'warnings\? generated' >&2)
mkdir -p "${stamp%/*}"
touch "$stamp"
