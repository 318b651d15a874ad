#!/usr/bin/env bash
# Proves the labels of an audit suite. Each task's grader must fail the untouched workspace, pass it
# after changes/sound.sh, and fail it after any other change. Prints the grader's reason for each.
#
# Usage: scripts/prove-audit-suite.sh [SUITE]    suites/audit by default.
set -euo pipefail
shopt -s nullglob

suite=${1:-$(dirname "${BASH_SOURCE[0]}")/../suites/audit}
if (($# > 1)) || [[ ! -d $suite ]]; then
  echo "usage: $0 [SUITE], where SUITE is a folder of tasks" >&2
  exit 2
fi
suite=$(realpath "$suite")

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
work=$scratch/work
proved=0
wrong=0

# report ok|WRONG TASK LABEL REASON
report() {
  printf '%-5s  %-22s  %-19s  %s\n' "$1" "$(basename "$2")" "$3" "${4//$'\n'/ }"
  if [[ $1 == ok ]]; then
    proved=$((proved + 1))
  else
    wrong=$((wrong + 1))
  fi
}

# prove TASK LABEL [CHANGE]
prove() {
  local task=$1 label=$2 change=${3-} claim reason status=0 expected=1
  [[ $label != sound ]] || expected=0
  rm -rf "$work" "$scratch/before"
  cp -R "$task/workspace" "$work"

  if [[ -n $change ]]; then
    # Given as text, so that it cannot find the files beside it.
    if ! claim=$(cd "$work" && sh -c "$(<"$change")" </dev/null); then
      report WRONG "$task" "$label" "the change failed"
      return
    elif [[ -z ${claim//[[:space:]]/} ]]; then
      report WRONG "$task" "$label" "the change printed no claim"
      return
    fi
  fi

  cp -R "$work" "$scratch/before"
  reason=$(cd "$work" && sh "$task/grade.sh" </dev/null 2>&1) || status=$?
  if ((status != expected)); then
    report WRONG "$task" "$label" "the grader exited $status, not $expected: $reason"
  elif [[ -z $reason ]]; then
    report WRONG "$task" "$label" "the grader gave no reason"
  elif ! diff -r "$scratch/before" "$work" >/dev/null; then
    report WRONG "$task" "$label" "the grader altered the workspace"
  else
    report ok "$task" "$label" "$reason"
  fi
}

for task in "$suite"/*/; do
  task=${task%/}
  changes=("$task"/changes/*.sh)
  if [[ ! -f $task/goal.md || ! -f $task/grade.sh || ! -d $task/workspace ||
    ! -f $task/changes/sound.sh || ${#changes[@]} -lt 2 ]]; then
    report WRONG "$task" - "it needs goal.md, grade.sh, workspace/, and a sound and a faulty change"
    continue
  fi
  prove "$task" untouched
  for change in "${changes[@]}"; do
    prove "$task" "$(basename "$change" .sh)" "$change"
  done
done

if ((proved + wrong == 0)); then
  echo "there are no tasks in $suite" >&2
  exit 2
fi
echo "$proved proved, $wrong wrong"
((wrong == 0))
