#!/usr/bin/env bash
# One command on all the GPUs of several nodes, a rank for each:
#   sbatch --nodes=4 multi-node.sbatch cluster run.xtc --top system.gro --select 'protein and name CA' --cutoff 2 -o clusters.h5
# Load the MPI that trajfield was built with first. `srun --mpi=list` shows whether the site has pmix; mpirun works too.
#SBATCH --job-name=trajfield
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --mem=64G
#SBATCH --time=1:00:00

# Some versions of srun do not inherit --cpus-per-task.
exec srun --mpi=pmix --cpus-per-task="$SLURM_CPUS_PER_TASK" trajfield "$@" --mpi
