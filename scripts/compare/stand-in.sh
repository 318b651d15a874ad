#!/bin/sh
# Plays every role for `lh run`, or for lh-harness when it is named `claude` or `codex`. While it is
# timed it uses only built-in commands and leaves the prompt unread, so that it costs very little.
#
# STAND_IN_ROUNDS   the rounds to work before saying done
# STAND_IN_DETAIL   text that every audit includes
# STAND_IN_FAILS    optional: the round whose audit fails
# STAND_IN_RECORD   optional: a folder for a list of the calls, and the last working round's prompt
set -eu

# lh-harness names no role, so each role's model is named after it.
role=${LH_ROLE:-}
while [ $# -gt 1 ]; do
  if [ "$1" = --model ]; then role=$2; fi
  shift
done

read -r round <round.txt

if [ -n "${STAND_IN_RECORD:-}" ]; then
  echo "$role" >>"$STAND_IN_RECORD/calls"
  if [ "$role" = planner ] && [ $((round + 1)) = "$STAND_IN_ROUNDS" ]; then
    cat >"$STAND_IN_RECORD/prompt"
  fi
fi

verdict=pass
audit="Audit of round $round: $STAND_IN_DETAIL"
if [ "$round" = "${STAND_IN_FAILS:-}" ]; then
  verdict=fail
  audit="Route $round answers with status 500. $audit"
fi

case $role in
contract)
  ours='{"requirements":[{"text":"Every route answers"},{"text":"No route is slow"}]}'
  ;;
planner)
  state="Current task state:\\n$round routes added.\\nTask contract:\\nEvery route answers. No route is slow."
  if [ "$round" -lt "$STAND_IN_ROUNDS" ]; then
    step="Add route $((round + 1))"
    ours="{\"action\":\"work\",\"steps\":[{\"instruction\":\"$step\"}]}"
    theirs="$state\\nNext: cli\\nTask: $step"
  else
    ours='{"action":"done"}'
    theirs="$state\\nNext: done"
  fi
  ;;
executor)
  echo $((round + 1)) >round.txt
  ours="Added route $((round + 1))." theirs=$ours
  ;;
auditor)
  status=incomplete
  if [ "$round" = "$STAND_IN_ROUNDS" ]; then status=complete; fi
  ours="{\"verdict\":\"$verdict\",\"evidence\":\"$audit\"}"
  theirs="Status: $status\\nIntegrity: clean\\nContract audit: aligned\\n$audit"
  ;;
*)
  ours="The routes are in place." theirs=$ours
  ;;
esac

case ${0##*/} in
claude) printf '{"type":"result","subtype":"success","result":"%s"}\n' "$theirs" ;;
codex) printf '{"type":"item.completed","item":{"type":"agent_message","text":"%s"}}\n' "$theirs" ;;
*) printf '%s\n' "$ours" ;;
esac
