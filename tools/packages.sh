# shellcheck shell=bash
# Helpers for scripts that need system packages.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# For a trap on exit, where a job that has already ended must not fail the script.
stop_jobs() {
  jobs -p | xargs -r kill 2>/dev/null || true
  wait
}

# Installs those of the Debian packages that are missing.
need() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so make sure yourself that you have the like of: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "Installing ${missing[*]}" >&2
  # Commands that run side by side take turns, since apt fails if it is already running.
  local in_turn=(as_root flock /run/lock/lockstep-packages env DEBIAN_FRONTEND=noninteractive)
  "${in_turn[@]}" apt-get update -qq >&2
  "${in_turn[@]}" apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}
