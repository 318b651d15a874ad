#!/usr/bin/env bash
# Fails if the working tree would break a program that was written against an earlier commit.
#
# Usage: scripts/check-semver.sh BASELINE_COMMIT [CRATE]...    Every library by default.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if (($# == 0)) || ! baseline=$(git rev-parse --quiet --verify "$1^{commit}"); then
  echo "name the baseline: scripts/check-semver.sh COMMIT [CRATE]..." >&2
  exit 2
fi
shift
(($# > 0)) || set -- lh-core lh-backends lh-verify lh-memory lh-temporal longhorizon

cache=${LH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/longhorizon}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}
LH_REAL=$cache/real
# shellcheck source=scripts/install.sh
source scripts/install.sh

cargo_into() {
  CARGO_PROFILE_DEV_DEBUG=false cargo install --quiet --debug --locked --root "$@"
}
install_once semver cargo_into cargo-semver-checks@0.51.0

# Until 1.0, Cargo would allow a break with each minor version. We allow none.
"$LH_REAL/semver/bin/cargo-semver-checks" semver-checks --baseline-rev "$baseline" \
  --release-type minor --all-features "${@/#/--package=}"
