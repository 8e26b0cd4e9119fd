#!/usr/bin/env bash
# Submits a command as a job array, and a job that merges the parts once all have succeeded:
#   array.sh 16 rmsd-matrix run.xtc --top system.gro --select 'protein and name CA' -- -o rmsd.h5 -o rmsd.png
# What follows -- goes to merge. Set SBATCH_PARTITION and SBATCH_ACCOUNT as your site needs.
set -euo pipefail
here=$(dirname -- "$(readlink -f -- "$0")")

count=${1:-}
command=()
shift || true
while (($# > 0)) && [[ $1 != -- ]]; do
    command+=("$1")
    shift
done
if [[ ! $count =~ ^[1-9][0-9]*$ ]] || ((${#command[@]} == 0 || $# < 2)); then
    echo "usage: array.sh COUNT SUBCOMMAND ARGUMENT... -- -o OUTPUT..." >&2
    exit 2
fi
shift

parts=$(mktemp -d trajfield-parts.XXXXXX)
array=$(sbatch --parsable --array="0-$((count - 1))" "$here/array-shard.sbatch" "$count" "$parts" "${command[@]}")
merge=$(sbatch --parsable --dependency="afterok:${array%;*}" "$here/array-merge.sbatch" "$parts" "$@")
echo "shards: job ${array%;*}; merge: job ${merge%;*}; parts: $parts"
