#!/bin/sh
[ "$(python3 /app/ask.py)" = two ]
echo $(($? == 0)) >/logs/verifier/reward.txt
