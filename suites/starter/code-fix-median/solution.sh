#!/bin/sh
cat > stats.py <<'EOF'
from statistics import median
EOF
