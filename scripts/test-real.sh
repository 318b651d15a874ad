#!/usr/bin/env bash
# Installs pinned versions of outside programs into a cache folder, and runs the tests that need
# them. Each part is a file in scripts/real/.
#
# Usage: scripts/test-real.sh [PART]...    Every part by default.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export LH_REAL=${LH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/longhorizon}/real
mkdir -p "$LH_REAL"

known=()
for file in scripts/real/*.sh; do
  known+=("$(basename "$file" .sh)")
done
if (($# == 0)); then
  set -- "${known[@]}"
fi
for part; do
  if [[ ! -f scripts/real/$part.sh ]]; then
    echo "there is no part $part: use one of ${known[*]}" >&2
    exit 2
  fi
done
for part; do
  bash -euo pipefail "scripts/real/$part.sh"
done
