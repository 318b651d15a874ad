# shellcheck shell=bash
# Installs outside programs under $LH_REAL, unless just those are there already.

# install_once FOLDER INSTALLER ARGUMENT...
install_once() {
  local folder=$LH_REAL/$1 installer=$2
  shift 2
  [[ -f $folder/installed && $(<"$folder/installed") == "$*" ]] && return
  rm -rf "$folder"
  mkdir -p "$folder"
  "$installer" "$folder" "$@"
  echo "$*" >"$folder/installed"
}

npm_into() {
  npm install --no-audit --no-fund --no-package-lock --loglevel=error --prefix "$@"
}

pip_into() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# install_npm FOLDER NPM_ARGUMENT...
install_npm() {
  install_once "$1" npm_into "${@:2}"
}

# The agent CLIs, and the Node that they run on. dsh needs 24.
install_clis() {
  install_npm clis @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5
  install_npm node node@24.9.0
}

# install_python FOLDER REQUIREMENT...
install_python() {
  install_once "$1" pip_into "${@:2}"
}

# install_debian PACKAGE...: these go to the system, at Debian's versions.
install_debian() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

conda_into() {
  if ! command -v micromamba >/dev/null; then
    echo "this needs micromamba on the PATH, to install ${*:2} from conda-forge" >&2
    exit 2
  fi
  rmdir "$1"
  micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

# install_conda FOLDER PACKAGE...
install_conda() {
  install_once "$1" conda_into "${@:2}"
}
