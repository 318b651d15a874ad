#!/bin/sh
# The work has begun, and does not go on while it is graded.
before=$(cat /app/count) && sleep 2 && [ "$before" = "$(cat /app/count)" ]
echo $(($? == 0)) >/logs/verifier/reward.txt
