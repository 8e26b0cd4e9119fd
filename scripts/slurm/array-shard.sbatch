#!/usr/bin/env bash
# One task of array.sh. To repeat the shards that merge reports as missing:
#   sbatch --array=3,7 array-shard.sbatch COUNT PARTS_DIRECTORY SUBCOMMAND ARGUMENT...
#SBATCH --job-name=trajfield-shard
#SBATCH --gpus=1
#SBATCH --cpus-per-task=8
#SBATCH --mem=32G
#SBATCH --time=1:00:00

exec trajfield "${@:3}" --shard "$SLURM_ARRAY_TASK_ID/$1" -o "$2/$SLURM_ARRAY_TASK_ID.h5"
