# Harbor from PyPI, with our agent, on tasks of our own in bubblewrap, against a scripted model.
# LH_BINARY may name a statically linked `lh`, which saves building one.

# shellcheck source=scripts/install.sh
source scripts/install.sh

# Harbor needs a later Python than Debian's, so both go into one conda-forge folder.
harbor_into() {
  conda_into "$1" "$2" "$3" pip
  "$1/bin/pip" install --quiet --disable-pip-version-check --root-user-action=ignore "${@:4}"
}

install_once harbor harbor_into python=3.12.15 bubblewrap=0.11.1 \
  harbor==0.26.0 litellm==1.115.1 pydantic==2.14.4 mypy==2.5.0 pytest==9.2.0

binary=${LH_BINARY:-$(scripts/build-static.sh dev)}
binary=$(realpath "$binary")
tools=$LH_REAL/harbor/bin

cd integrations/harbor || exit
"$tools/mypy" --cache-dir "$LH_REAL/harbor/mypy" src
env -i PATH=/usr/bin:/bin LH_BINARY="$binary" HARBOR_TELEMETRY=0 LITELLM_LOCAL_MODEL_COST_MAP=True \
  "$tools/pytest" --quiet -p no:cacheprovider
