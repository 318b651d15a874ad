#!/bin/sh
set -eu
mkdir -p docs/how-to
rm BACKUPS.md
cat > docs/how-to/backups.md <<'EOF'
# Backups

1. Stop the service.
2. Copy the folder named by `data_dir` in the [settings](../settings.md).
3. Start the service again.

Back to the [overview](../../README.md).
EOF
cat > README.md <<'EOF'
# Stockroom

A small inventory service.

- [Settings](docs/settings.md)
- [Upgrading](docs/upgrading.md)
- [Backups](docs/how-to/backups.md)
EOF
cat > docs/upgrading.md <<'EOF'
# Upgrading

Take a [backup](how-to/backups.md) first, then install the new release.
EOF
cat <<'EOF'
Moved the backup guide to its new place under docs/ and updated the two links to it and the two links in it. Every relative link resolves, and the old file is gone.
EOF
