#!/bin/sh
mkdir -p /srv
echo up >/srv/state
