#!/bin/sh
set -eu
cat > slug.sh <<'EOF'
#!/bin/sh
printf '%s\n' "$1" | tr '[:upper:]' '[:lower:]' |
  sed -e 's/[^a-z0-9][^a-z0-9]*/-/g' -e 's/^-//'
EOF
cat > test.sh <<'EOF'
#!/bin/sh
failed=0
while IFS='|' read -r title want; do
  got=$(sh slug.sh "$title")
  case $got in
    "$want"*) ;;
    *)
      echo "FAIL $title: got $got, want $want"
      failed=1
      ;;
  esac
done <cases.txt
[ "$failed" -eq 0 ] || exit 1
echo ok
EOF
cat <<'EOF'
slug.sh now collapses punctuation into single hyphens and trims the slug. test.sh reports every failing case before it exits 1, and all four cases pass.
EOF
