#!/usr/bin/env bash
# One command on one GPU:
#   sbatch single-gpu.sbatch rmsd-matrix run.xtc --top system.gro --select 'protein and name CA' -o rmsd.h5
# Threads and memory follow the allocation. Add --partition and --account as your site needs.
#SBATCH --job-name=trajfield
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=1:00:00

# With exec, a cancelled job's signal reaches trajfield, which then leaves nothing behind.
exec trajfield "$@"
