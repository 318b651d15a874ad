#!/bin/sh
echo two >word.txt
