# The official Python SDKs of MCP and A2A, and Claude Code, with `lh` on loopback and scripted models.
# LH_BINARY may name an `lh`, which saves building one.

# shellcheck source=scripts/install.sh
source scripts/install.sh

install_clis
install_python interop mcp==2.4.1 'a2a-sdk[http-server]==1.4.1' anyio==4.17.0 httpx==0.29.0 \
  uvicorn==0.58.0 pytest==9.2.0

binary=${LH_BINARY:-$(scripts/build-static.sh dev)}
binary=$(realpath "$binary")

env -i PATH=/usr/bin:/bin LH_BINARY="$binary" LH_REAL="$LH_REAL" \
  "$LH_REAL/interop/bin/pytest" --quiet -p no:cacheprovider tests/interop
