#!/bin/sh
[ "$(python3 /app/ask.py)" = one ]
echo $(($? == 0)) >/logs/verifier/reward.txt
