#!/usr/bin/env python3
"""Writes a fixed sample of HumanEval as a suite for `lh eval`.

    pip download --no-deps --dest /tmp/wheel human-eval==1.0.3
    scripts/humaneval.py /tmp/wheel/*.whl SUITE

HumanEval is by Chen et al. (2021), under the MIT licence. A problem can be drawn if its docstring
has `>>>` examples that its own solution satisfies. They are the check, and its tests the grader.
"""

import ast
import doctest
import gzip
import json
import random
import subprocess
import sys
import zipfile
from pathlib import Path

SEED = 0
SIZE = 30

Problem = dict[str, str]

# As in the official harness, the problem's own imports and helpers come before the solution.
# The last line shows that the tests ran to their end, whatever the solution did on import.
SCRIPT = """#!/bin/sh
{{ python3 - 2>&1 <<'END_OF_TESTS'
import signal
def give_up(*_): raise TimeoutError("no result in 10 s")
signal.signal(signal.SIGALRM, give_up)
signal.alarm(10)
__name__ = "solution"
{prompt}
with open("solution.py") as file: exec(compile(file.read(), "solution.py", "exec"))
{tests}
print("All passed")
END_OF_TESTS
}} | tail -n 4 | awk '{{ print }} END {{ exit $0 != "All passed" }}'
"""


def problems(wheel: str) -> list[Problem]:
    with zipfile.ZipFile(wheel) as archive:
        name = next(it for it in archive.namelist() if it.endswith("HumanEval.jsonl.gz"))
        return [json.loads(line) for line in gzip.decompress(archive.read(name)).splitlines()]


def wanted_function(problem: Problem) -> ast.FunctionDef:
    body = ast.parse(problem["prompt"]).body
    name = problem["entry_point"]
    return next(it for it in body if isinstance(it, ast.FunctionDef) and it.name == name)


def examples(problem: Problem) -> str | None:
    """The docstring's examples as assertions, if it has any and the official solution passes."""
    source, function = problem["prompt"] + problem["canonical_solution"], wanted_function(problem)
    lines = []
    try:
        for example in doctest.DocTestParser().get_examples(ast.get_docstring(function) or ""):
            call, wanted = example.source.strip(), example.want.strip() or "None"
            message = f"{call} should give {wanted} but gave "
            lines += [f"got = {call}", f"assert got == {wanted}, {message!r} + repr(got)"]
    except ValueError:
        return None
    program = "\n".join([source, *lines])
    tried = subprocess.run([sys.executable, "-c", program], capture_output=True, check=False)
    return "\n".join(lines) if lines and tried.returncode == 0 else None


def write_task(folder: Path, problem: Problem, check: str) -> None:
    folder.mkdir(parents=True)
    function, prompt = wanted_function(problem), problem["prompt"]
    # In prose, as a small model that is shown a stub copies it and writes no body.
    signature = f"{function.name}({', '.join(it.arg for it in function.args.args)})"
    goal = f"Write the Python function {signature} in the file solution.py."
    (folder / "goal.md").write_text(f"{goal}\n\n{ast.get_docstring(function)}\n")
    (folder / "check.sh").write_text(SCRIPT.format(prompt=prompt, tests=check))
    tests = f"{problem['test']}\ncheck({problem['entry_point']})"
    (folder / "grade.sh").write_text(SCRIPT.format(prompt=prompt, tests=tests))
    (folder / "solution.py").write_text(problem["prompt"] + problem["canonical_solution"])


def main(wheel: str, suite: str) -> None:
    usable = [(it, check) for it in problems(wheel) if (check := examples(it))]
    for problem, check in random.Random(SEED).sample(usable, SIZE):
        number = int(problem["task_id"].split("/")[1])
        write_task(Path(suite) / f"humaneval-{number:03}", problem, check)
    print(f"Wrote {SIZE} of {len(usable)} usable problems to {suite}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
