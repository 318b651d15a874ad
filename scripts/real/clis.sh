# Claude Code, Codex, OpenCode and DeepSeek Harness from npm, against a scripted model server.

# install FOLDER NPM_ARGUMENT...: skipped if the folder already holds just that.
install() {
  local folder=$LH_REAL/$1
  shift
  [[ -f $folder/installed && $(<"$folder/installed") == "$*" ]] && return
  rm -rf "$folder"
  mkdir -p "$folder"
  npm install --prefix "$folder" --no-audit --no-fund --no-package-lock --loglevel=error "$@"
  echo "$*" >"$folder/installed"
}

install clis @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 opencode-ai@1.19.5
# dsh needs Node 24, and crashes at its start with later releases of the packages that it depends on.
install node node@24.9.0
# Its peers are named, because npm can take more than ten minutes to work them out.
peers=(
  anonymous-user-id atomic-write bash-local code-runtime compaction fs invariants output-retention
  sandbox scope session-telemetry session-title-llm shell spill subagent-in-process-driver timeout
  workflow
)
packages=(@deepseek-ai/dsh@0.1.0-rc.8 @deepseek-ai/cordis-plugin-group@1.0.1)
for peer in "${peers[@]}"; do
  packages+=("@deepseek-ai/dsh-$peer@0.1.0-rc.8")
done
install dsh --ignore-scripts --legacy-peer-deps --before=2026-08-25 "${packages[@]}"

cargo test --test lh -- --ignored real_clis:: real_acp::
