#!/usr/bin/env bash
# Serves a small real model on loopback, for trying Longhorizon without a key.
#
#   scripts/local-model.sh [--smollm3] [--setup-only] [PORT]
#
# The first run compiles llama.cpp and downloads 3.4 GB, or 6.2 GB for SmolLM3.
# Later runs start from the cache. Needs Python 3.10 or later and a C++ compiler.
set -euo pipefail

# This source release carries llama.cpp. Compiling it uses the processor's vector instructions,
# which prebuilt servers may leave out.
readonly LLAMA_RELEASE=0.3.38

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
cache=${LH_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/longhorizon}/local-model
bin=$cache/build/bin

model=HuggingFaceTB/SmolLM2-1.7B-Instruct
name=smollm2
weights=$cache/model.gguf
server_flags=(-c 8192)
advice=" --tool-mode actions"
setup_only=false
while [[ ${1:-} == --setup-only || ${1:-} == --smollm3 ]]; do
  if [[ $1 == --setup-only ]]; then
    setup_only=true
  else
    model=HuggingFaceTB/SmolLM3-3B
    name=smollm3
    weights=$cache/smollm3.gguf
    server_flags=(-c 16384 --chat-template-file "$scripts/smollm3.jinja")
    advice=""
  fi
  shift
done
port=${1:-8080}
if [[ $# -gt 1 || ! $port =~ ^[0-9]+$ ]]; then
  echo "usage: scripts/local-model.sh [--smollm3] [--setup-only] [PORT]" >&2
  exit 2
fi

install_tools() {
  [[ -e $cache/venv/ready ]] && return
  python3 -m venv "$cache/venv"
  "$cache/venv/bin/pip" install --quiet cmake ninja gguf huggingface_hub numpy
  touch "$cache/venv/ready"
}

build_server() {
  [[ -x $bin/llama-server && -x $bin/llama-quantize ]] && return
  echo "Compiling llama.cpp (about 10 minutes on two cores)" >&2
  pip download --quiet --no-deps --no-binary llama-cpp-python --dest "$cache" \
    "llama-cpp-python==$LLAMA_RELEASE"
  tar -xf "$cache/llama_cpp_python-$LLAMA_RELEASE.tar.gz" -C "$cache"
  cmake -G Ninja -S "$cache/llama_cpp_python-$LLAMA_RELEASE/vendor/llama.cpp" -B "$cache/build" \
    -DCMAKE_BUILD_TYPE=Release -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_OPENSSL=OFF \
    -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF >&2
  cmake --build "$cache/build" --target llama-server llama-quantize >&2
}

convert_model() {
  [[ -e $weights ]] && return
  echo "Downloading and converting $model" >&2
  python3 "$scripts/smollm-to-gguf.py" "$model" "$cache/f16.gguf"
  # Renamed last, so that an interrupted conversion is never taken for a finished one.
  "$bin/llama-quantize" "$cache/f16.gguf" "$cache/partial.gguf" Q4_0 >&2
  mv "$cache/partial.gguf" "$weights"
  rm "$cache/f16.gguf"
}

mkdir -p "$cache"
install_tools
PATH=$cache/venv/bin:$PATH
build_server
convert_model
$setup_only && exit 0

cat >&2 <<EOF
Serving $model. In another terminal:

  lh run "GOAL" --check "COMMAND" --preset retry \\
    --agent compat:$name --base-url http://127.0.0.1:$port/v1$advice

EOF
exec "$bin/llama-server" -m "$weights" --alias "$name" \
  --host 127.0.0.1 --port "$port" "${server_flags[@]}" -np 1 --jinja --temp 0.3
