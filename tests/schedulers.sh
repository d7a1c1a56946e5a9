#!/usr/bin/env bash
# Usage: schedulers.sh EXECUTABLE. Runs the Slurm script on a private one-node cluster, and checks the Kubernetes
# manifests as far as is possible without one. It must run as root.
set -euo pipefail
lockstep=$(realpath "$1")
cd "$(dirname "$0")/.."
# shellcheck source=tools/packages.sh
source tools/packages.sh
need slurm-wlm munge python3-venv yq
scratch=$(mktemp -d)
chmod 755 "$scratch"
trap 'stop_jobs; rm -rf "$scratch"' EXIT

start_slurm() {
  export SLURM_CONF=$scratch/slurm.conf
  cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmctldPort=26817
SlurmdPort=26818
AuthInfo=socket=$scratch/munge
StateSaveLocation=$scratch/state
SlurmdSpoolDir=$scratch/spool
SlurmctldPidFile=$scratch/controller.pid
SlurmdPidFile=$scratch/node.pid
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
NodeName=$(hostname -s) NodeAddr=127.0.0.1 CPUs=2
PartitionName=test Nodes=ALL Default=YES
CONF
  mungekey --create --keyfile "$scratch/munge.key"
  munged --foreground --force --key-file "$scratch/munge.key" --socket "$scratch/munge" --pid-file "$scratch/munge.pid" \
    --seed-file "$scratch/munge.seed" 2>"$scratch/daemons" &
  sleep 1
  slurmctld -D >>"$scratch/daemons" 2>&1 &
  slurmd -D >>"$scratch/daemons" 2>&1 &
  sleep 2
}

# The first job gets the signal that comes before a time limit, and the second goes on from there.
check_slurm() {
  local run=(ecosystem --ticks 300) job
  local submit=(sbatch --parsable --ntasks=2 --output "$scratch/job-%j" deploy/slurm.sh "$lockstep" "$scratch/run" "${run[@]}" --realtime)
  job=$("${submit[@]}")
  timeout 60 bash -c "until grep -qs 'running ecosystem' '$scratch/job-$job'; do sleep 0.2; done"
  sleep 1
  scancel --batch --signal=TERM "$job"
  timeout 120 "${submit[0]}" --wait "${submit[@]:1}"
  grep -h 'which is saved\|running ecosystem' "$scratch"/job-*
  grep -h "$("$lockstep" run "${run[@]}" | grep '^hash')" "$scratch"/job-*
}

check_kubernetes() {
  python3 -m venv "$scratch/python"
  "$scratch/python/bin/pip" install --quiet kubernetes-validate
  "$scratch/python/bin/kubernetes-validate" --strict deploy/kubernetes/lockstep.yaml
  mkdir "$scratch"/{keys,tmp,runs}
  "$lockstep" keygen "$scratch/keys/cluster.key"
  local arguments roles=()
  while read -ra arguments; do
    "$lockstep" "${arguments[@]}" 2>/dev/null &
    roles+=($!)
  done < <(yq -r '.spec.template.spec.containers[]?.args | join(" ")' deploy/kubernetes/lockstep.yaml |
    sed "s|=/|=$scratch/|g; s/lockstep:\|0\.0\.0\.0:/127.0.0.1:/g; s/--ticks=[0-9]*/--ticks=5/")
  ((${#roles[@]} == 3))
  for role in "${roles[@]}"; do wait "$role"; done
  for role in sink ventilator worker; do "$lockstep" health "$scratch/tmp/$role"; done
}

start_slurm
check_slurm
check_kubernetes
echo "schedulers passed"
