# Plays every role. Words in the goal choose the plan, and the executor waits while ../hold exists.

prompt=$(cat)

mentions() {
  [[ $prompt == *"$1"* ]]
}

step() {
  echo "{\"action\":\"work\",\"steps\":[{\"instruction\":\"$1\"${2:-}}]}"
}

plan() {
  if mentions "favourite colour" && ! mentions turquoise; then
    echo '{"action":"ask","question":"Which colour is it?"}'
  elif [[ ! -f hello.txt ]] && mentions "in stone"; then
    step "Write hello.txt" ',"irreversible":"it cannot be unsaid"'
  elif [[ ! -f hello.txt ]]; then
    step "Write hello.txt"
  elif [[ ! -f bye.txt ]] && mentions farewell; then
    step "Write bye.txt"
  else
    echo '{"action":"done"}'
  fi
}

execute() {
  touch began.txt
  while [[ -e ../hold ]]; do
    sleep 0.1
  done
  if mentions "Write bye.txt"; then
    echo bye >bye.txt
  elif mentions turquoise; then
    echo turquoise >hello.txt
  else
    echo hello >hello.txt
  fi
  echo "Wrote it."
}

case $LH_ROLE in
contract) echo '{"requirements":[{"text":"There is a greeting"}]}' ;;
planner) plan ;;
executor) execute ;;
# It passes anything, so that only the check stands between a false claim and `complete`.
auditor) echo '{"verdict":"pass","evidence":"It looks right"}' ;;
reply) echo "The greeting is written." ;;
esac
