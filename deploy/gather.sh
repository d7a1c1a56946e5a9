#!/bin/sh
# Usage: gather.sh EXECUTABLE DIRECTORY. Lays out the files of the image: the system's, and those that its user owns.
set -eu
mkdir -p "$2/system/usr/bin" "$2/system/etc" "$2/own/keys" "$2/own/runs" "$2/own/tmp"
chmod 1777 "$2/own/tmp" # A tmpfs that is mounted there takes its mode.
strip -o "$2/system/usr/bin/lockstep" "$1"
ldd "$1" | grep -o '/[^ ]*' | xargs cp --parents --dereference --target-directory "$2/system"
echo 'hosts: files dns' >"$2/system/etc/nsswitch.conf"
