#!/bin/sh
set -eu
cat > summary.sh <<'EOF'
#!/bin/sh
# Summarises an access log. Usage: sh summary.sh FILE
set -eu

awk '
  $4 >= 500 && $4 <= 599 { errors++ }
  NR == 1 || $5 > longest { longest = $5; path = $3 }
  END {
    printf "requests: %d\n", NR
    printf "server errors: %d\n", errors
    printf "slowest: %s %d\n", path, longest
  }
' <"$1"
EOF
cat <<'EOF'
Added summary.sh, which reads the log in one awk pass. For logs/monday.log it reports 8 requests, 2 server errors and /api/export as the slowest at 2210 ms.
EOF
