# Playwright's MCP server with Chromium, the MCP project's reference server, an X11 desktop with a
# text editor, and the Python libraries that write documents.

# shellcheck source=scripts/install.sh
source scripts/install.sh

install_debian chromium fonts-dejavu-core imagemagick mousepad xdotool xvfb
install_npm mcp @playwright/mcp@0.0.86 @modelcontextprotocol/server-everything@2026.8.31
install_python documents python-pptx==1.0.2 python-docx==1.2.0 openpyxl==3.1.5 reportlab==5.2.0

PATH=$LH_REAL/documents/bin:$PATH cargo test --workspace --all-features --test backends --test facade --test lh -- --ignored real_everyday
