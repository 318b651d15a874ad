#!/usr/bin/env bash
# Builds an `lh` for Linux that needs no shared library, and prints its path.
#
# Usage: scripts/build-static.sh [PROFILE]    Cargo's profile. The default is release.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

profile=${1:-release}
if [[ $(uname) != Linux ]]; then
  echo "only Linux can link a program statically: run this there, or in a container" >&2
  exit 2
fi
target=${CARGO_TARGET_DIR:-$PWD/target}
folder=$profile
[[ $profile == dev ]] && folder=debug

# The flag goes to the last link alone, so every library that is built already is used again.
cargo rustc --locked --profile "$profile" --package lh-cli --bin lh -- \
  -C target-feature=+crt-static -C strip=symbols >&2

# The next ordinary build takes the place of Cargo's own copy.
mkdir -p "$target/static/$folder"
cp --remove-destination "$target/$folder/lh" "$target/static/$folder/lh"
realpath "$target/static/$folder/lh"
