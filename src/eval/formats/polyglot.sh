# shellcheck shell=bash
# Prepares, grades or solves one of Aider's polyglot exercises: its argument names the function.
# It starts in the workspace. $LH_TASK is the exercise, $LH_SCRATCH is an empty folder, and
# $LH_TOOLS lasts as long as the results do.
set -eu

# Anything that fails here is a fault of the machine, and not of the solution.
prepare() {
  case $LH_LANGUAGE in
    cpp) cmake --version && make --version ;;
    go) go version ;;
    java) cp -R "$LH_TASK/." "$LH_SCRATCH" && cd "$LH_SCRATCH" && sh gradlew --no-daemon dependencies ;;
    javascript) install_packages ;;
    python) python3 --version ;;
    rust) cp -R "$LH_TASK/." "$LH_SCRATCH" && cd "$LH_SCRATCH" && cargo fetch --quiet ;;
  esac
}

# Exercises with the same dependencies share one installation.
packages_folder() {
  local wanted='const it = require(process.argv[1]); JSON.stringify([it.dependencies ?? {}, it.devDependencies])'
  echo "$LH_TOOLS/npm-$(node -p "$wanted" "$LH_TASK/package.json" | cksum | cut -d ' ' -f 1)"
}

install_packages() {
  local folder
  node --version
  folder=$(packages_folder)
  [[ -d $folder/node_modules ]] && return
  cp "$LH_TASK/package.json" "$LH_SCRATCH"
  (cd "$LH_SCRATCH" && npm install --no-audit --no-fund --ignore-scripts --loglevel=error)
  mkdir -p "$folder"
  # Moved in whole, since another run may be installing too.
  mv "$LH_SCRATCH/node_modules" "$folder/" || [[ -d $folder/node_modules ]]
}

grade() {
  # C++ names its files after the folder.
  local copy=$LH_SCRATCH/${LH_TASK##*/} file
  cp -R "$LH_TASK" "$copy"
  chmod -R u+w "$copy"
  rm -rf "$copy/.meta" "$copy/.approaches" "$copy/.articles"
  while read -r file; do
    [[ -L $file ]] && echo "$file is a link" && exit 1
    cp "$file" "$copy/$file" || exit 1
  done <<<"$LH_SOLUTION_FILES"
  # Java has one public class in a file.
  if [[ $LH_LANGUAGE == java ]]; then
    cp -R src/main/. "$copy/src/main" || exit 1
  fi
  cd "$copy"
  "test_$LH_LANGUAGE" || exit 1
}

# proving PATTERN COMMAND...: a solution can end the process with 0 before any test has run, so the
# runner's own closing line must be there too.
proving() {
  local status=0
  "${@:2}" >"$LH_SCRATCH/said" 2>&1 || status=$?
  cat "$LH_SCRATCH/said"
  ((status == 0)) || return 1
  grep -Eq "$1" "$LH_SCRATCH/said" || { echo "The tests did not run to their end." && return 1; }
}

# Exercism turns all but the first test off, for a learner to turn on.
enable_tests() {
  local file
  while read -r file; do
    sed -E "$1" "$file" >"$file.all"
    mv "$file.all" "$file"
  done <<<"$LH_TEST_FILES"
}

test_cpp() {
  cmake -S . -B build -DEXERCISM_RUN_ALL_TESTS=1 -G 'Unix Makefiles' &&
    proving '^All tests passed' make -C build
}

test_go() {
  proving '^PASS$' go test -v ./...
}

test_java() {
  enable_tests 's/@Disabled(\(.*\))?//'
  sh gradlew --no-daemon test
}

test_javascript() {
  enable_tests 's/^( *)x(test|it)\(/\1\2(/'
  ln -s "$(packages_folder)/node_modules" node_modules
  proving '^Tests: .* passed' node_modules/.bin/jest --ci --no-cache --no-watchman
}

test_python() {
  local file files=()
  # Together, since one of them may hold only helpers.
  while read -r file; do
    files+=("$file")
  done <<<"$LH_TEST_FILES"
  proving '^Ran [1-9][0-9]* tests? in ' python3 -B -m unittest "${files[@]}"
}

test_rust() {
  local file
  # Named one by one, so that no Cargo.toml can turn them off.
  while read -r file; do
    file=${file##*/}
    CARGO_TARGET_DIR=target proving '^test result: ok\. [1-9]' \
      cargo test --quiet --test "${file%.rs}" -- --include-ignored || return
  done <<<"$LH_TEST_FILES"
}

solve() {
  local example file
  if [[ $LH_LANGUAGE == java ]]; then
    cp -R "$LH_TASK/.meta/src/reference/." src/main
    return
  fi
  # Each example takes the place of the first file that has its ending.
  while read -r example; do
    file=$(grep "\.${example##*.}\$" <<<"$LH_SOLUTION_FILES" | head -n 1)
    cat "$LH_TASK/$example" >"$file"
  done <<<"$LH_EXAMPLE_FILES"
  if [[ -e $LH_TASK/.meta/Cargo-example.toml ]]; then
    cat "$LH_TASK/.meta/Cargo-example.toml" >Cargo.toml
  fi
}

"$1"
