#!/bin/sh
set -eu
cat > codes.json <<'EOF'
{
  "OK": 0,
  "BAD_INPUT": 10,
  "NOT_FOUND": 11,
  "LOCKED": 12,
  "QUOTA_FULL": 13
}
EOF
python3 -B generate.py python
python3 -B generate.py table
cat <<'EOF'
Added QUOTA_FULL as 13 in codes.json and rebuilt the generated files with generate.py. The existing codes keep their numbers.
EOF
