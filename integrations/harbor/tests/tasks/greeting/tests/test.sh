#!/bin/sh
grep -qx hello /app/greeting.txt && grep -qx hello /etc/greeting && [ ! -e /expanded ]
echo $(($? == 0)) >/logs/verifier/reward.txt
