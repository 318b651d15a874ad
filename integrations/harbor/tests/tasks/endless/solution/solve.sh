#!/bin/sh
count=0
while :; do
  echo $((count += 1)) >>count
  sleep 0.2
done
