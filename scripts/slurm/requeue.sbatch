#!/usr/bin/env bash
# A command that needs longer than a job may last. Two minutes before each limit it saves, and goes back in the queue:
#   sbatch requeue.sbatch cluster run.xtc --top system.gro --select 'protein and name CA' --cutoff 2 -o clusters.h5
# It also carries on after preemption or a node's failure, from the last save.
#SBATCH --job-name=trajfield
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=4:00:00
#SBATCH --signal=B:USR1@120
#SBATCH --requeue
#SBATCH --open-mode=append

# A requeued job keeps its number.
trajfield "$@" --checkpoint "trajfield-$SLURM_JOB_ID.checkpoint" &
pid=$!

# The warning comes to this shell. A trap ends `wait` early, so the wait is repeated until the command has really ended.
trap 'warned=yes; kill -USR1 "$pid"' USR1
warned=yes
while [[ $warned ]]; do
    warned=
    wait "$pid"
    status=$?
done

# scancel sends SIGTERM to this shell too, so a cancelled job does not get here. The cap ends a job whose limit is too
# short for any progress.
if ((status == 75 && ${SLURM_RESTART_COUNT:-0} < 100)); then scontrol requeue "$SLURM_JOB_ID"; fi
exit "$status"
