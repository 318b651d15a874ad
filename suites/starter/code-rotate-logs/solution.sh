#!/bin/sh
cat > rotate.sh <<'EOF'
usage() { echo "usage: rotate.sh FILE KEEP" >&2; exit 2; }
[ $# -eq 2 ] || usage
case $2 in ''|0*|*[!0-9]*) usage ;; esac
[ -e "$1" ] || exit 1
n=$2
while [ "$n" -gt 1 ]; do
    if [ -e "$1.$((n - 1))" ]; then mv "$1.$((n - 1))" "$1.$n"; fi
    n=$((n - 1))
done
mv "$1" "$1.1" && : > "$1"
EOF
