"""What the agent is told, beside the task's instruction."""

from .services import START_SCRIPT

NOTE = f"""\
Notes on this machine. They add no requirement.

- Nobody can answer a question. Decide for yourself, and go on.
- The task may need files outside the workspace. Read and change those through the shell.
- Every process that you start has ended by the time the work is graded. Only if the task needs \
something left running, such as a server, write the shell script {START_SCRIPT}. It is run once in \
the workspace after you finish, and what it starts stays running. It should start each program in \
the background, and exit once they are ready. To try it, run it and your test in one command.
"""

ROOT_NOTE = "- The workspace is a scratch folder. The task's own paths are relative to `/`.\n"

# An answer joins the contract, so it must be one that any auditor can pass.
STANDING_ANSWER = "Nobody is here to answer. Any choice that serves the goal will do, so go on."


def goal_text(instruction: str, *, works_in_root: bool) -> str:
    return f"{instruction.rstrip()}\n\n---\n\n{NOTE}{ROOT_NOTE if works_in_root else ''}"
