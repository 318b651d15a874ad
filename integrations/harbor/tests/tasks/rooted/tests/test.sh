#!/bin/sh
grep -qx up /srv/state
echo $(($? == 0)) >/logs/verifier/reward.txt
