# Third-party projects in Python, TypeScript, Rust, C and Java, each with its own toolchain.

# shellcheck source=scripts/install.sh
source scripts/install.sh

# Each installer is given a folder. Those of projects leave the project's files in its `source`.

unpack() {
  mkdir "$1/source"
  tar --extract --no-same-owner --strip-components=1 --directory "$1/source" --file "$2"
}

pip_download() {
  "$LH_REAL/uv/bin/pip" download --quiet --disable-pip-version-check --no-deps --dest "$@"
}

sdist_into() {
  pip_download "$1" --no-binary "${2%%==*}" "$2"
  unpack "$1" "$1"/*.tar.gz
}

# npm_source_into FOLDER PACKAGE NPM_ARGUMENT...: the arguments name its development tools.
npm_source_into() {
  npm pack --silent --pack-destination "$1" "$2" >/dev/null
  unpack "$1" "$1"/*.tgz
  npm_into "$1" "${@:3}"
  mv "$1/node_modules" "$1/source"
}

# crate_into FOLDER NAME VERSION FEATURE: `vendor` has what cargo needs to write a lockfile, which
# includes the optional dependency that FEATURE turns on.
crate_into() {
  cargo init --quiet --lib --vcs none --name fetch "$1"
  echo "$2 = { version = '=$3', features = ['$4'] }" >>"$1/Cargo.toml"
  cargo vendor --quiet --manifest-path "$1/Cargo.toml" "$1/vendor" >/dev/null
  mv "$1/vendor/$2" "$1/source"
  rm -f "$1"/source/{Cargo.lock,Cargo.toml.orig,.cargo-checksum.json}
}

# debian_source_into FOLDER NAME VERSION: the upstream release, without Debian's changes.
debian_source_into() (
  cd "$1" || exit
  # Few machines list source packages, and this one's own lists are left as they are.
  mkdir -p apt/lists/partial
  # shellcheck disable=SC2016 # apt fills these in.
  apt-get indextargets --no-release-info --format 'deb-src $(REPO_URI) $(RELEASE) main' \
    'Created-By: Packages' 'Component: main' | sort -u >apt/sources.list
  local apt=(
    apt-get -qq -o Dir::Etc::SourceList="$1/apt/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$1/apt/lists" -o Dir::Cache="$1/apt" -o APT::Sandbox::User="$(id -un)"
  )
  "${apt[@]}" update
  "${apt[@]}" source --download-only --tar-only "$2"
  rm -r apt
  unpack "$1" "$2_$3".orig.tar.*
)

# share FOLDER PATH...: hard links where they can be had, since a toolchain is large.
share() {
  rm -rf "${LH_REAL:?}/$1"
  mkdir -p "$LH_REAL/$1"
  cp -al "${@:2}" "$LH_REAL/$1" 2>/dev/null || cp -a --remove-destination "${@:2}" "$LH_REAL/$1"
}

install_debian default-jdk-headless junit4 make python3-venv
install_clis

own_cache=$LH_REAL
if ((EUID == 0)); then
  # The tests then run as nobody, who cannot read root's cache.
  LH_REAL=/var/cache/longhorizon
fi
LH_REAL+=/projects
umask 022

sysroot=$(rustc --print sysroot)
share rust "$sysroot/bin" "$sysroot/lib"
share clis "$own_cache/clis/node_modules"
share node "$own_cache/node/node_modules"
install_npm npm npm@11.6.1
# Debian's Python, which every user can run.
PATH=/usr/bin:$PATH install_python uv uv==0.13.15
# uv alone goes on the PATH, without that environment's Python.
share tools "$LH_REAL/uv/bin/uv"

# All that the Python projects install, with what uv's lockfile lists for other platforms.
wheels=(
  colorama==0.4.6 coverage==7.10.7 exceptiongroup==1.2.2 flit-core==3.12.0 freezegun==1.5.5
  iniconfig==2.1.0 packaging==25.0 pluggy==1.5.0 pytest==8.3.5 pytest-cov==6.2.1
  python-dateutil==2.9.0.post0 setuptools==80.9.0 six==1.17.0 tomli==2.0.2 wheel==0.45.1
)
install_once wheels pip_download "${wheels[@]}"
install_once cachetools sdist_into cachetools==6.2.0
install_once itsdangerous sdist_into itsdangerous==2.2.0
install_once sanitize-url npm_source_into @braintree/sanitize-url@7.1.1 --before=2026-08-25 \
  vitest@3.2.4 typescript@5.9.2 happy-dom@15.11.7 @types/node@20.19.0
install_once semver crate_into semver 1.0.26 serde
install_once jsmn debian_source_into jsmn 1.1.0
install_once args4j debian_source_into args4j 2.33

LH_TEST_PROJECTS=$LH_REAL cargo test --workspace --all-features --test lh -- --ignored real_projects::
