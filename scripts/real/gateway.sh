# The LiteLLM proxy from PyPI, between our clients and a scripted model server.

# shellcheck source=scripts/install.sh
source scripts/install.sh

install_python litellm 'litellm[proxy]==1.114.3'

cargo test --test lh -- --ignored real_gateway::
