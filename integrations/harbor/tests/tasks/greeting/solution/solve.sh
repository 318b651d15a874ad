#!/bin/sh
echo hello >greeting.txt
echo hello >/etc/greeting
