"""Prints LangGraph's time and stored bytes for a round that adds one 80-character fact."""

import sqlite3
import statistics
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, TypedDict

from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

ROUNDS = 1000
RUNS = 3


def extend(facts: list[str], writes: Sequence[list[str]]) -> list[str]:
    return facts + [fact for write in writes for fact in write]


class State(TypedDict):
    # No snapshot falls within a run, which gives the least time and the fewest bytes.
    facts: Annotated[list[str], DeltaChannel(extend, snapshot_frequency=10 * ROUNDS)]


def idle(state: State) -> None:
    pass


def verify(state: State) -> State:
    route = len(state["facts"]) + 1
    fact = f"The handler for route {route:08} answers with status 200 and the expected content."
    return {"facts": [fact]}


def after_verify(state: State) -> str:
    return "plan" if len(state["facts"]) < ROUNDS else END


def time_round(saver: SqliteSaver | None) -> int:
    builder = StateGraph(State)
    builder.add_sequence([("plan", idle), ("execute", idle), ("verify", verify)])
    builder.add_edge(START, "plan")
    builder.add_conditional_edges("verify", after_verify, ["plan", END])
    graph = builder.compile(checkpointer=saver)
    config: Any = {"recursion_limit": 4 * ROUNDS, "configurable": {"thread_id": "run"}}
    start = time.perf_counter_ns()
    state = graph.invoke({"facts": []}, config, durability="sync" if saver else None)
    elapsed = time.perf_counter_ns() - start
    assert len(state["facts"]) == ROUNDS
    return elapsed // ROUNDS


def durable_round() -> tuple[int, int]:
    """Returns the time and the bytes, after closing has emptied the write-ahead log."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "checkpoints.db")
        with closing(sqlite3.connect(path, check_same_thread=False)) as connection:
            # The same durability as our store's.
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
            saver = SqliteSaver(connection)
            saver.setup()
            elapsed = time_round(saver)
        return elapsed, path.stat().st_size // ROUNDS


def main() -> None:
    print(f"langgraph/round/memory\t{statistics.median_low(time_round(None) for _ in range(RUNS))}")
    elapsed, size = statistics.median_low(durable_round() for _ in range(RUNS))
    print(f"langgraph/round/sqlite\t{elapsed}")
    print(f"langgraph/bytes-per-round\t{size}")


if __name__ == "__main__":
    main()
