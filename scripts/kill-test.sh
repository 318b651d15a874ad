#!/bin/sh
# Sends SIGKILL to the real lh at seeded random moments of a scripted run, and resumes it. Fails
# unless every run ends with an undisturbed run's workspace, having repeated no finished step.
# It does so in place and with --branch, where no commit may be lost or repeated.
#
# Usage: scripts/kill-test.sh [KILLS]    500 for each by default. LH_TEST_SEED picks other moments.
set -eu

kills=${1:-500}
case $kills in
    0* | *[!0-9]*)
        echo "usage: $0 [KILLS], where KILLS is a number from 1" >&2
        exit 2
        ;;
esac

cd "$(dirname "$0")/.."
LH_TEST_KILLS=$kills exec cargo test --workspace --all-features --test lh kills:: -- --nocapture
