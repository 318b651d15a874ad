# The workbench in Debian's Chromium, driven by Playwright.

# shellcheck source=scripts/install.sh
source scripts/install.sh

install_debian chromium fonts-dejavu-core fonts-wqy-microhei
install_npm browser playwright-core@1.64.1

cargo test --workspace --all-features --test lh -- --ignored real_workbench::
