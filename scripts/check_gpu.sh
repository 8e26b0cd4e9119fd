#!/usr/bin/env bash
# All that needs a GPU, and so cannot run in CI. Run it after any change to a .cu or .cuh file.
set -euo pipefail
cd "$(dirname -- "$(readlink -f -- "$0")")/.."

if [[ ${1:-} == -h || ${1:-} == --help ]]; then
    echo "usage: scripts/check_gpu.sh [tests] [sanitize] [older] [benchmark]   (default: all four)"
    exit
fi
(($# > 0)) || set -- tests sanitize older benchmark
export TRAJFIELD_REQUIRE_GPU=1

check_tests() {
    scripts/test.sh release
}

# sanitize TOOL PROGRAM ARGUMENT...: prints one line, or all the output of a failure.
sanitize() {
    local output status=0
    output=$(compute-sanitizer --tool "$1" --error-exitcode 1 --print-limit 5 "${@:2}" 2>&1) || status=1
    if ((status == 0)); then echo "clean: $*"; else printf 'FAILED: %s\n%s\n' "$*" "$output"; fi
    return $status
}
export -f sanitize

# Each line is a tool and a command. The property tests that repeat small jobs by the hundred would take hours.
sanitizer_jobs() {
    local tool cases repeating='*AreExact*:*IsExactInEach*:*RandomJobs*'
    for tool in memcheck initcheck racecheck synccheck; do
        awk -v tool=$tool '/^#/ || (tool == "racecheck" && /long.dcd/) { next }
            { print tool, "trajfield", $0, "--device gpu --threads 2 -o", tool NR ".h5" }' tests/sanitized_commands.txt
    done
    for tool in memcheck initcheck synccheck; do
        for cases in Cluster Rmsd Sensor Gauge Pack Geometry Field Pme Staging; do
            echo "$tool trajfield_tests --gtest_brief=1 '--gtest_filter=$cases*/gpu_*-$repeating'"
        done
    done
    # racecheck is far slower than the rest, so it gets one case for each kernel with shared memory.
    for cases in EachLengthOfVector AFewDuplicates TwoDistant AFewLarge Spreads Energies MatchesPlainLoopsOnRaggedTiles \
        TakesManyFieldsOfFloats ReportsTheError; do
        echo "racecheck trajfield_tests --gtest_brief=1 '--gtest_filter=*$cases*/gpu_*'"
    done
}

check_sanitize() (
    local jobs
    jobs=$(sanitizer_jobs)
    PATH=$PWD/build/release/bin:$PATH
    mkdir -p build/sanitized
    ln -sfn "$PWD/data" build/sanitized/data
    cd build/sanitized
    go_model bundle 0 44 0.6 64 4096 20 1 long.dcd
    trajfield rmsd-matrix long.dcd --last 99 -q -o matrix.h5
    xargs -L 1 -P "$(nproc)" bash -c 'sanitize "$@"' - <<<"$jobs"
)

# The kernels have branches for Turing and Ampere. Built as PTX alone, those run on any newer card too.
check_older() {
    local card pipelines='measure|measure_neighbours|symmetry|cluster_hierarchies|field_(probes|grids|means|faces)'
    pipelines+='|sensors_(sinc|medium)|(smooth|fix|measure)_gauge'
    for card in 75 80; do
        cmake --preset release -B build/older -DCMAKE_CUDA_ARCHITECTURES="$card-virtual" >/dev/null
        cmake --build build/older --target trajfield trajfield_tests >/dev/null
        PYTEST_ADDOPTS='-k gpu' ctest --test-dir build/older --parallel "$(nproc)" --output-on-failure \
            -R "/gpu_baseline|^EndToEnd.($pipelines)\$"
    done
}

check_benchmark() {
    python3 scripts/benchmark.py
}

for step in "$@"; do
    echo "== $step"
    "check_$step"
done
