#!/usr/bin/env bash
# Measures Longhorizon beside pinned peers, and prints a Markdown table. The peers are installed in
# a cache folder, where each part also keeps its latest figures, in nanoseconds and bytes.
#
# Usage: scripts/compare.sh [PART]...    Every part by default. Keep the machine idle meanwhile.
#
#   ours       our benchmarks
#   rust       graph-flow and rig-agent
#   langgraph  LangGraph
#   harness    lh-harness, and `lh run` beside it: $LH if set, or else a release build
#   scale      that `lh` beside git in a large new repository, and with many stored runs
#   builds     cold builds, beside those of release 0.1.0. They take most of an hour
#   table      the table, from the figures kept so far
set -euo pipefail
if [[ -n ${LH:-} ]]; then
  LH=$(realpath "$LH")
fi
cd "$(dirname "${BASH_SOURCE[0]}")/.."

cache=${LH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/longhorizon}/compare
mkdir -p "$cache/figures"
cache=$(realpath "$cache")

# The folder that install.sh installs into.
LH_REAL=$cache
# shellcheck source=scripts/install.sh
source scripts/install.sh

measure_ours() {
  cargo bench --locked --bench round -- --output-format bencher |
    awk '$1 == "test" { name = $2 }
      { for (i = 1; i < NF; i++) if ($i == "bench:") { gsub(",", "", $(i + 1)); print name "\t" $(i + 1) } }'
  cargo bench --locked --bench footprint | awk -F '\t' 'NF == 2 && $2 ~ /^[0-9]+$/'
}

measure_rust() {
  cargo build --release --locked --manifest-path scripts/compare/peers/Cargo.toml --target-dir "$cache/target"
  "$cache/target/release/graph-flow-round"
  "$cache/target/release/rig-turn"
}

measure_langgraph() {
  install_python langgraph langgraph==1.3.6 langgraph-checkpoint==4.4.2 \
    langgraph-checkpoint-sqlite==3.1.2 langchain-core==1.9.6 >&2
  # Inherited variables could turn on its tracing.
  env -i TMPDIR="${TMPDIR:-/tmp}" "$cache/langgraph/bin/python" scripts/compare/langgraph_round.py
}

measure_harness() {
  install_python harness lh-harness==0.1.8 >&2
  python3 -B scripts/compare/harness.py "$(program)" "$cache/harness/bin/lh-harness"
}

measure_scale() {
  python3 -B scripts/compare/scale.py "$(program)"
}

measure_builds() {
  python3 -B scripts/compare/builds.py a6567a2
}

program() {
  if [[ -n ${LH:-} ]]; then
    echo "$LH"
    return
  fi
  cargo build --release --locked -p lh-cli --message-format json-render-diagnostics |
    sed -n 's|.*"executable":"\([^"]*/lh\)".*|\1|p'
}

known=(ours rust langgraph harness scale builds table)
if (($# == 0)); then
  set -- "${known[@]}"
fi
for part; do
  if [[ $part != table ]] && ! declare -F "measure_$part" >/dev/null; then
    echo "there is no part $part: use one of ${known[*]}" >&2
    exit 2
  fi
done
for part; do
  if [[ $part == table ]]; then
    python3 scripts/compare/table.py "$cache/figures"
    continue
  fi
  echo "measuring $part" >&2
  # A part that fails leaves no figures, neither old nor partial.
  figures=$cache/figures/$part
  rm -f "$figures.tsv"
  "measure_$part" >"$figures.partial"
  mv "$figures.partial" "$figures.tsv"
done
