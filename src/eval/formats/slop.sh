# shellcheck shell=bash
# Prepares, grades or solves one checkpoint of a SlopCodeBench problem: its argument names the
# function. It starts in the workspace. $LH_TASK is the problem, $LH_SCRATCH is an empty folder,
# and $LH_TOOLS lasts as long as the results do.
set -eu

# python_with FILE: prints the path of a Python that has the packages that the file lists.
python_with() {
  local known folder
  known=$LH_TOOLS/python-$(cksum <"$1" | tr ' ' -)
  if [[ ! -e $known ]]; then
    # Another run may be installing too, so each has a folder of its own.
    folder=$(mktemp -d "$known-XXXXXX")
    python3 -m venv "$folder" >&2 || return
    "$folder/bin/pip" install --quiet --disable-pip-version-check -r "$1" >&2 || return
    ln -sfn "$folder" "$known"
  fi
  echo "$known/bin/python"
}

python_for_tests() {
  printf '%s\n' pytest pytest-timeout jsonschema deepdiff "$LH_TEST_PACKAGES" >"$LH_SCRATCH/packages"
  python_with "$LH_SCRATCH/packages"
}

# Anything that fails here is a fault of the machine, and not of the solution.
prepare() {
  python_for_tests
}

# Packages that cannot be installed fail the solution only if the index can be reached.
blame_requirements() {
  "$1" -m pip download --quiet --no-deps --no-cache-dir --dest "$LH_SCRATCH" pytest >&2 || exit 126
  echo "requirements.txt cannot be installed"
  exit 1
}

grade() {
  local copy=$LH_SCRATCH/work tester python name path tests=() status=0
  [[ ! -f $LH_PROGRAM ]] && echo "there is no $LH_PROGRAM" && exit 1
  tester=$(python_for_tests)

  # The tests run in a copy, so that the next stage's agent finds no trace of them.
  mkdir "$copy"
  tar -c --exclude ./tests --exclude ./.venv --exclude ./venv -f - . | tar -x -C "$copy" -f -
  cd "$copy"
  cp -R "$LH_TASK/tests" tests
  chmod -R u+w tests
  while read -r name path; do
    [[ -z $name ]] && continue
    mkdir -p "tests/assets/$name"
    cp -R "$LH_TASK/$path/." "tests/assets/$name"
    export SCBENCH_ASSETS_DIR=tests/assets
    export "SCBENCH_ASSET_$(tr '[:lower:]' '[:upper:]' <<<"$name")=tests/assets/$name"
  done <<<"$LH_ASSETS"
  while read -r path; do
    tests+=("$path")
  done <<<"$LH_TEST_FILES"

  touch requirements.txt
  python=$(python_with requirements.txt) || blame_requirements "$tester"
  # The solution's own pytest settings and modules must not reach the tests.
  echo '[pytest]' >tests/pytest.ini
  # Nor must the user's own login scripts, which a solution's `bash -l` would read.
  HOME=$LH_SCRATCH PATH=${python%/*}:$PATH "$tester" -I -m pytest -c tests/pytest.ini --confcutdir tests \
    --quiet --exitfirst --disable-warnings --tb=short --timeout "$LH_TEST_SECONDS" \
    --basetemp "$LH_SCRATCH/tmp" --checkpoint "$LH_CHECKPOINT" \
    --entrypoint "'$python' '$copy/$LH_PROGRAM'" "${tests[@]}" || status=$?
  # Above 1, pytest could not run the tests.
  ((status <= 1)) || status=126
  exit "$status"
}

solve() {
  cp -R "$LH_TASK/solutions/$LH_CHECKPOINT/." .
  chmod -R u+w .
}

"$1"
