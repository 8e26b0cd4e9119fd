#!/usr/bin/env bash
# Builds a .deb and a relocatable tarball into build/PRESET/packages. It runs on Debian or Ubuntu.
set -euo pipefail
# shellcheck source=scripts/setup.sh
source "$(dirname -- "$(readlink -f -- "$0")")/setup.sh"

preset=${1:-release}
if (($# > 1)) || [[ $preset != release && $preset != cpu ]]; then
    say "usage: scripts/package.sh [release|cpu]"
    exit 2
fi

require build
if [[ -e build/conda ]]; then
    say "packages are made from the system's libraries, but this tree uses conda's; make them in another clone"
    exit 1
fi
need_packages dpkg-dev file patchelf
configure "$preset"
cmake --build --preset "$preset" --target trajfield trajfield_shared --parallel "$(job_count)"
rm -rf "build/$preset/packages"
cpack --config "build/$preset/CPackConfig.cmake"
rm -r "build/$preset/packages/_CPack_Packages"
