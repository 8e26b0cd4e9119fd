#!/usr/bin/env bash
# The last step of array.sh. It needs no GPU, and removes the parts once the outputs stand:
#   sbatch array-merge.sbatch PARTS_DIRECTORY -o OUTPUT...
#SBATCH --job-name=trajfield-merge
#SBATCH --cpus-per-task=4
#SBATCH --mem=16G
#SBATCH --time=1:00:00
#SBATCH --kill-on-invalid-dep=yes
set -eu

parts=("$1"/*.h5)
trajfield merge "${parts[@]}" "${@:2}"
rm -- "${parts[@]}"
rmdir -- "$1"
