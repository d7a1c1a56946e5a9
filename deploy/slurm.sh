#!/usr/bin/env bash
#SBATCH --job-name=lockstep
#SBATCH --signal=B:TERM@120
#
# Usage: sbatch --nodes=N --ntasks-per-node=1 --cpus-per-task=C deploy/slurm.sh EXECUTABLE OUT MODEL [RUN OPTIONS]
#
# Each task is a worker. The sink and ventilator run beside the first. Two minutes before the time limit the run is
# saved, and the same command goes on with it. EXECUTABLE and the directory above OUT must be on a shared file system.
set -euo pipefail
lockstep=$1
out=$2
shift 2

key=$out.key
"$lockstep" keygen --keep "$key"
port=$((20000 + SLURM_JOB_ID % 5000 * 2))
host=${SLURMD_NODENAME:?run this with sbatch}
peers=(--key "$key" --sink "$host:$((port + 1))")

"$lockstep" sink --key "$key" --bind "0.0.0.0:$((port + 1))" --out "$out" &
"$lockstep" ventilator "$@" --workers "$SLURM_NTASKS" --bind "0.0.0.0:$port" "${peers[@]}" &
ventilator=$!
srun --kill-on-bad-exit=0 --no-kill --wait=0 --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" \
  "$lockstep" worker --threads "${SLURM_CPUS_PER_TASK:-1}" --ventilator "$host:$port" "${peers[@]}" &

trap 'kill -TERM $ventilator' TERM
status=0
wait $ventilator || status=$?
# A signal cuts the first wait short, while the ventilator is still saving.
if ((status > 128)); then wait $ventilator && status=0 || status=$?; fi
if ((status == 0)); then wait; fi
exit "$status"
