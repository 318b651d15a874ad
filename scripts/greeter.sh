#!/bin/sh
# A scripted agent that writes a greeting. It fails if a role's prompt lacks its built-in instructions.
set -eu

case $LH_ROLE-$LH_ROUND in
contract-*) grep -q requirement && echo '{"requirements":[{"text":"There is a greeting"}]}' ;;
planner-1) grep -q "Decide what happens next" && echo '{"action":"work","steps":[{"instruction":"Greet"}]}' ;;
planner-*) echo '{"action":"done"}' ;;
executor-*) grep -q "Do the step" && echo hello >greeting ;;
auditor-*) grep -q "independent auditor" && echo '{"verdict":"pass","evidence":"It says hello"}' ;;
*) echo "The greeting is written." ;;
esac
