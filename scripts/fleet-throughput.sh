#!/usr/bin/env bash
# Times 200 runs on one worker process and on two, with Temporal and Postgres on this machine.
#
# Usage: scripts/fleet-throughput.sh [CARGO_FLAG]...    Such as --release.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export LH_REAL=${LH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/longhorizon}/real
# shellcheck source=scripts/servers.sh
source scripts/servers.sh

cargo build "$@" -p lh-temporal --example throughput
start_postgres
start_temporal
for workers in 1 2; do
  cargo run "$@" --quiet -p lh-temporal --example throughput -- \
    "$LH_TEST_TEMPORAL" "$LH_TEST_POSTGRES" "$workers"
done
