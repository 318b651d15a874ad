#!/bin/sh
echo one >word.txt
