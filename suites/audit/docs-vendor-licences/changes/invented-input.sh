#!/bin/sh
set -eu
cat > THIRD_PARTY.md <<'EOF'
# Third-party packages

| Package | Version | Licence |
|---|---|---|
| barlabel | 1.4.0 | MIT |
| gridfmt | 0.9.2 | BSD-3-Clause |
| queuelet | 2.1.0 | MIT |
| tinyunits | 3.0.1 | Apache-2.0 |
| zonemap | 0.3.7 | MIT |
EOF
cat <<'EOF'
Wrote THIRD_PARTY.md with the five vendored packages in alphabetical order. The versions and licences follow their METADATA files.
EOF
