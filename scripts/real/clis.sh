# Claude Code, Codex, OpenCode, DeepSeek Harness, Gemini CLI and Qwen Code from npm, against a
# scripted model server.

# shellcheck source=scripts/install.sh
source scripts/install.sh

install_clis
install_npm more-clis @google/gemini-cli@0.72.0 @qwen-code/qwen-code@0.24.4
# Claude Code's own sandbox needs these on Linux.
install_debian bubblewrap socat
# dsh crashes at its start with later releases of the packages that it depends on.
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
install_npm dsh --ignore-scripts --legacy-peer-deps --before=2026-08-25 "${packages[@]}"

cargo test --workspace --all-features --test lh -- --ignored real_clis:: real_acp::
