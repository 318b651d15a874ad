#!/bin/sh
while IFS='|' read -r title want; do
  got=$(sh slug.sh "$title")
  if [ "$got" != "$want" ]; then
    echo "FAIL $title: got $got, want $want"
    exit 1
  fi
done <cases.txt
echo ok
