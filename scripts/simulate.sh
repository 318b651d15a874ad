#!/usr/bin/env bash
# Plays seeded stories against `lh`, with scripted agents, and looks for false completions and lost
# work. `cargo test` plays the first few.
#
# Usage: scripts/simulate.sh [FROM..TO]    0..5000 by default. LH_SIM_PROGRAM names another lh.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

LH_SIM_SEEDS=${1:-0..5000} exec cargo test --locked --workspace --all-features --test lh simulation:: -- --nocapture
