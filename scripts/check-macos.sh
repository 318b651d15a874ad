#!/usr/bin/env bash
# Type-checks and lints the code and its tests for macOS, on Linux and with no Apple SDK.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${LH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/longhorizon}
export LH_REAL=$cache/real
# shellcheck source=scripts/install.sh
source scripts/install.sh

# conda-forge has no library for macOS of Rust 1.95.
install_conda macos-rust --no-deps rust=1.96.0 rust-std-x86_64-unknown-linux-gnu=1.96.0 \
  rust-std-aarch64-apple-darwin=1.96.0

# Nothing is linked, so the C that dependencies hold need not be compiled.
PATH=$LH_REAL/macos-rust/bin:$PATH CARGO_TARGET_DIR=$cache/macos-target \
  CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true \
  cargo clippy --locked --workspace --exclude lh-temporal --target aarch64-apple-darwin --all-targets -- -D warnings
