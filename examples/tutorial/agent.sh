#!/bin/sh
# The SCRIPTED agent of docs/tutorial.md. It calls no model, and knows only the tutorial's two requests.
#
# lh runs this file in the project's folder, once for each call. The prompt is on stdin, $LH_ROLE names
# the role to play, and stdout is the reply. docs/agents.md describes the protocol.
set -eu

code=src/cachetools/__init__.py
prompt=$(cat)

has() {
  grep -q -F "$2" "$1"
}

docs_are_wanted() {
  case $prompt in
  *"Document resize"*) ! has docs/index.rst "resize(" ;;
  *) false ;;
  esac
}

# insert_after FILE TEXT: puts stdin after the first line of FILE that contains TEXT.
insert_after() {
  line=$(grep -n -F "$2" "$1" | head -n 1 | cut -d : -f 1)
  edited=$(head -n "$line" "$1" && cat && tail -n "+$((line + 1))" "$1")
  printf '%s\n' "$edited" >"$1"
}

step() {
  printf '{"action":"work","steps":[{"instruction":"%s"}]}\n' "$1"
}

verdict() {
  printf '{"verdict":"%s","evidence":"%s"}\n' "$1" "$2"
}

plan() {
  if ! has "$code" "def resize"; then
    step "Add Cache.resize"
  elif ! has "$code" "while self.__currsize > maxsize"; then
    step "Make resize evict items until the rest fit"
  elif docs_are_wanted; then
    step "Describe resize in docs/index.rst"
  else
    echo '{"action":"done"}'
  fi
}

execute() {
  if ! has "$code" "def resize"; then
    # The mistake: nothing is evicted, and the claim is made without running a test.
    insert_after "$code" "return self.__currsize" <<'END'

    def resize(self, maxsize):
        """Change the maximum size, evicting items that no longer fit."""
        self.__maxsize = maxsize
END
    echo "Done. I added resize, and all tests pass."
  elif ! has "$code" "while self.__currsize > maxsize"; then
    insert_after "$code" "evicting items that no longer fit" <<'END'
        while self.__currsize > maxsize:
            self.popitem()
END
    echo "resize calls popitem until the rest fit."
  elif docs_are_wanted; then
    insert_after docs/index.rst ":members: currsize, getsizeof, maxsize" <<'END'

   Call ``resize(maxsize)`` to change the maximum size.  Items that no
   longer fit are evicted in the cache's usual order.
END
    echo "I described resize under Cache."
  fi
}

# The auditor runs the project's real tests, and reports what they say.
audit() {
  if ! output=$(PYTHONPATH=src python3 -m unittest 2>&1); then
    failure=$(printf '%s\n' "$output" | grep -E '^[A-Za-z]*Error' | head -n 1 | tr -d '"\134')
    verdict fail "The tests fail with $failure"
  elif docs_are_wanted; then
    verdict fail "docs/index.rst does not mention resize"
  elif has docs/index.rst "resize("; then
    verdict pass "The tests pass, and docs/index.rst describes resize"
  else
    verdict pass "The tests pass, including test_resize"
  fi
}

case $LH_ROLE in
contract) echo '{"requirements":[{"text":"Cache.resize sets maxsize and evicts what no longer fits"}]}' ;;
planner) plan ;;
executor) execute ;;
auditor) audit ;;
reply) echo "Cache.resize(maxsize) changes the size of a cache and evicts what no longer fits." ;;
esac
