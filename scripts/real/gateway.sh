# The LiteLLM proxy from PyPI, between our clients and a scripted model server.

# shellcheck source=scripts/install.sh
source scripts/install.sh

install_python litellm --no-compile 'litellm[proxy]==1.108.0'

cargo test --workspace --all-features --test lh -- --ignored real_gateway::
