#!/bin/sh
printf '%s\n' "$1" | tr '[:upper:]' '[:lower:]' | sed 's/ /-/g'
