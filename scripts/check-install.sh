#!/usr/bin/env bash
# Checks that the working tree installs as users will install it.
#
# Usage: scripts/check-install.sh [PART]...    Every part by default.
#
#   features  each crate builds with no feature, and with each one alone
#   examples  each example compiles in a new crate with the dependencies that it names
#   packages  every crate packs, with no dead link in its README; from those packages a new crate
#             compiles, and `cargo install` works; both also resolve with no Cargo.lock
#   unlocked  those two compile with no Cargo.lock, and so with the newest version of each dependency
#   git       a new crate finds the library at a git URL, with every file that the packages have
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

root=$PWD
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-${LH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/longhorizon}/target}
# As the workspace builds its dependencies, so that they are built once.
export CARGO_PROFILE_DEV_DEBUG=false
scratch=$(mktemp -d)
trap '[[ -z ${server-} ]] || kill "$server"; rm -rf "$scratch"' EXIT

check_features() {
  local features crate feature
  features=$(cargo metadata --no-deps --format-version 1 | python3 -c '
import json, pathlib, sys
for crate in json.load(sys.stdin)["packages"]:
    sources = pathlib.Path(crate["manifest_path"]).with_name("src").rglob("*.rs")
    code = "".join(path.read_text() for path in sources)
    print(crate["name"])
    # One that the code never names only turns on others, which are checked in their own crates.
    for feature in crate["features"]:
        if f"feature = {json.dumps(feature)}" in code:
            print(crate["name"], feature)')
  while read -r crate feature; do
    echo "$crate with ${feature:-no feature}"
    cargo clippy --quiet --locked -p "$crate" --no-default-features --features "$feature" -- -D warnings
  done <<<"$features"
}

check_examples() {
  local example folder
  for example in examples/*.rs examples/*/main.rs; do
    echo "$example"
    folder=$scratch/${example//[\/.]/-}
    cargo new --quiet --vcs none --name host "$folder"
    if [[ $example == */main.rs ]]; then
      cp "${example%/*}"/*.* "$folder/src"
    else
      cp "$example" "$folder/src/main.rs"
    fi
    cp Cargo.lock "$folder"
    # shellcheck disable=SC2016  # The backticks are Markdown's.
    sed -n '/^\/\/! ```toml$/,/^\/\/! ```$/s|^//! \([a-z[]\)|\1|p' "$example" |
      sed "s|^longhorizon = {|& path = '$root',|" >>"$folder/Cargo.toml"
    (cd "$folder" && cargo check --quiet)
  done
}

# new_host FOLDER SOURCE: the quickstart, in a new crate that gets the library from SOURCE.
new_host() {
  cargo new --quiet --vcs none --name host "$1"
  cp "$root/examples/quickstart.rs" "$1/src/main.rs"
  cp "$root/Cargo.lock" "$1"
  cat >>"$1/Cargo.toml" <<END
longhorizon = { $2, features = ["testing"] }
serde_json = "1"
tempfile = "3"
tokio = { version = "1", features = ["macros", "rt-multi-thread", "sync"] }

[features]
default = ["settings"]
settings = ["longhorizon/settings"]
END
}

# try_lh PREFIX: completes a run with the installed program, and opens it in the workbench.
try_lh() {
  local lh=(env -i PATH=/usr/bin:/bin HOME="$1/home" "$1/bin/lh") link
  mkdir "$1/work"
  "${lh[@]}" run "Write a greeting" -C "$1/work" --check "grep -q hello greeting" \
    --agent "command:sh '$root/scripts/greeter.sh'" >/dev/null
  mkfifo "$1/link"
  "${lh[@]}" web --port 0 --no-open >"$1/link" &
  server=$!
  read -r link <"$1/link"
  [[ $(curl --noproxy '*' -fsS "$link") == *"$(head -c 48 "$root/lh-cli/src/web/page/run.js" | base64)"* ]]
  [[ $(curl --noproxy '*' -fsS "${link/\/\?/\/api\/runs?}") == *'"status":"complete"'* ]]
  kill "$server"
  unset server
}

# unpack FOLDER: packs every crate, and unpacks each there. Any crate in the folder then uses those.
unpack() {
  local folder=$1 package name
  cargo package --quiet --locked --workspace --exclude lh-benches --exclude lh-examples \
    --exclude lh-tests --allow-dirty --no-verify --target-dir "$folder"
  mkdir "$folder/.cargo"
  echo "[patch.crates-io]" >"$folder/.cargo/config.toml"
  for package in "$folder"/package/*.crate; do
    name=$(basename "${package%-*}")
    mkdir "$folder/$name"
    # With new times, or Cargo would take an earlier build for this one.
    tar -xzf "$package" -C "$folder/$name" --strip-components=1 --touch
    [[ $name == lh-cli ]] || echo "$name.path = '$name'" >>"$folder/.cargo/config.toml"
  done
}

# inspect_package FOLDER: it has its licences and a sound README.
inspect_package() {
  local readme
  readme=$(sed -n 's/^readme = "\(.*\)"$/\1/p' "$1/Cargo.toml")
  ls "$1"/{"${readme:?$1 names no README}",LICENSE-MIT,LICENSE-APACHE} >/dev/null
  scripts/check-links.py --root "$1" "$1/$readme"
}

# resolve_unlocked FOLDER: resolves the crate there as if it had no Cargo.lock, and names the versions
# that ours lacks. `cargo install` does that without --locked, and so does every user of the library.
resolve_unlocked() {
  rm "$1/Cargo.lock"
  (cd "$1" && cargo generate-lockfile --quiet)
  python3 - "$root/Cargo.lock" "$1/Cargo.lock" "${1##*/}" <<'END'
import re, sys
ours, fresh = (
    re.findall(r'name = "(.+)"\nversion = "(.+)"\nsource = ', open(path).read()) for path in sys.argv[1:3]
)
others = [crate for crate in fresh if crate not in ours]
print(f"{sys.argv[3]} with no Cargo.lock: {len(others)} of {len(fresh)} versions differ")
for name, version in others:
    locked = ", ".join(old for other, old in ours if other == name)
    print(f"  {name} {version} (locked: {locked or 'none'})")
END
}

check_packages() {
  local folder=$scratch/packages manifest
  unpack "$folder"
  for manifest in "$folder"/*/Cargo.toml; do
    inspect_package "${manifest%/*}"
  done
  new_host "$folder/host" 'version = "*"'
  (cd "$folder/host" && cargo check --quiet)
  cd "$folder/lh-cli"
  # The packed lock file expects the other crates in a registry.
  cp "$root/Cargo.lock" .
  cargo metadata --quiet --all-features --format-version 1 >/dev/null
  cargo install --quiet --debug --locked --path . --root "$folder/prefix"
  cd "$root"
  try_lh "$folder/prefix"
  resolve_unlocked "$folder/host"
  resolve_unlocked "$folder/lh-cli"
}

check_unlocked() {
  local folder=$scratch/unlocked crate
  unpack "$folder"
  new_host "$folder/host" 'version = "*"'
  for crate in host lh-cli; do
    resolve_unlocked "$folder/$crate"
    (cd "$folder/$crate" && cargo check --quiet --locked --all-features)
  done
}

# The `packages` part builds these same files, so they are compared and not built again.
check_git() {
  local folder=$scratch/git checkout crate file
  local git=(git -C "$folder/repository" -c user.name=check -c user.email=check@localhost)
  mkdir -p "$folder/repository"
  git ls-files -z --cached --others --exclude-standard |
    tar --null --ignore-failed-read -cT - | tar -xC "$folder/repository"
  "${git[@]}" init --quiet
  "${git[@]}" add --all --force
  "${git[@]}" commit --quiet --no-gpg-sign --message "The working tree"
  new_host "$folder/host" "git = 'file://$folder/repository'"
  checkout=$(cd "$folder/host" && cargo metadata --quiet --format-version 1 | python3 -c '
import json, os, sys
for crate in json.load(sys.stdin)["packages"]:
    if crate["name"] == "longhorizon":
        print(os.path.dirname(crate["manifest_path"]))')
  # `cargo install --locked` needs this file, and needs it to be up to date.
  cargo metadata --quiet --locked --format-version 1 --manifest-path "$checkout/lh-cli/Cargo.toml" >/dev/null
  for crate in . lh-*; do
    cargo package --quiet --list --allow-dirty --package "${crate/#./longhorizon}" >"$folder/packed"
    grep ^src/ "$folder/packed" | while read -r file; do
      cmp "$crate/$file" "$checkout/$crate/$file"
    done
  done
}

known=(features examples packages unlocked git)
(($# > 0)) || set -- "${known[@]}"
for part; do
  if ! declare -F "check_$part" >/dev/null; then
    echo "there is no part $part: use one of ${known[*]}" >&2
    exit 2
  fi
done
for part; do
  echo "checking $part"
  "check_$part"
done
