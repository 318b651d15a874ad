#!/usr/bin/env bash
# Fails if the working tree would break a program that was written against an earlier commit.
#
# Usage: scripts/check-semver.sh BASELINE_COMMIT [CRATE]...    Every library by default.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if (($# == 0)) || ! baseline=$(git rev-parse --quiet --verify "$1^{commit}"); then
  echo "name a baseline that this clone has: scripts/check-semver.sh COMMIT [CRATE]..." >&2
  exit 2
fi
shift
(($# > 0)) || set -- lh-core lh-backends lh-verify lh-memory lh-temporal longhorizon

cache=${LH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/longhorizon}
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$cache/target}
LH_REAL=$cache/real
# shellcheck source=scripts/install.sh
source scripts/install.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# The tool asks for optimised dependencies, which take longer to build than they save in one check.
cargo_into() {
  cargo install --quiet --debug --locked --target-dir "$scratch/tool" \
    --config profile.dev.debug=false --config 'profile.dev.package."*".opt-level=0' --root "$@"
}
install_once semver cargo_into cargo-semver-checks@0.51.0

# JSON output is unstable. Only rustdoc may see RUSTC_BOOTSTRAP: build scripts watch that variable,
# so Cargo would check every dependency again.
cat >"$scratch/rustdoc" <<'END'
#!/bin/sh
RUSTC_BOOTSTRAP=1 exec rustdoc "$@" -Z unstable-options --output-format json \
  --document-private-items --document-hidden-items --cap-lints allow
END
chmod +x "$scratch/rustdoc"

# describe FOLDER CARGO_ARGUMENT...: writes each library's API into FOLDER, as rustdoc's JSON.
# It selects what CI's `cargo doc` selects, and so finds the dependencies checked already.
describe() {
  local folder=$1
  shift
  cargo clean --quiet --doc
  RUSTDOC=$scratch/rustdoc cargo doc --quiet --locked --workspace --all-features --no-deps "$@"
  mkdir "$folder"
  mv "$CARGO_TARGET_DIR"/doc/*.json "$folder"
}

old=$cache/api/$baseline-$(rustc --version | cut -d ' ' -f 2)
if [[ ! -d $old ]]; then
  mkdir -p "$scratch/source" "$cache/api"
  git archive "$baseline" | tar -xm -C "$scratch/source"
  # Cargo would take the old crates for the new ones, which have the same names and versions.
  # A setting that only they use keeps them apart.
  describe "$scratch/old" --manifest-path "$scratch/source/Cargo.toml" --config profile.dev.debug=1
  mv "$scratch/old" "$old"
fi
new=$scratch/new
describe "$new"

status=0
for crate in "$@"; do
  echo "checking $crate"
  file=${crate//-/_}.json
  # Until 1.0, Cargo would allow a break with each minor version. We allow none.
  "$LH_REAL/semver/bin/cargo-semver-checks" semver-checks --release-type minor \
    --baseline-rustdoc "$old/$file" --current-rustdoc "$new/$file" || status=1
  # The tool cannot see what one crate re-exports from another, which is most of the facade.
  python3 scripts/lost-paths.py "$old/$file" "$new/$file" || status=1
done
((status == 0))
