"""Prints the comparison as Markdown, from the `name<TAB>value` files in a folder.

Usage: table.py FOLDER
"""

import os
import platform
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MISSING = "not measured"


def scaled(value: float, units: tuple[str, ...]) -> str:
    power = 0
    while value >= 999.5 and power + 1 < len(units):
        value, power = value / 1000, power + 1
    return f"{rounded(value)} {units[power]}"


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def duration(nanoseconds: float) -> str:
    return scaled(nanoseconds, ("ns", "µs", "ms", "s"))


def minutes(nanoseconds: float) -> str:
    return f"{rounded(nanoseconds / 60e9)} min"


def percent(value: float) -> str:
    return f"{value:.0f}%"


def size(count: float) -> str:
    return scaled(count, ("B", "kB", "MB", "GB"))


@dataclass(frozen=True)
class Target:
    text: str
    is_met: Callable[[float], bool]
    # Whether it bounds the ratio, or else our own figure.
    is_relative: bool = True


def at_most(ratio: float) -> Target:
    return Target(f"At most {ratio}x", lambda value: value <= ratio)


def less_by(factor: float) -> Target:
    return Target(f"At least {factor}x less", lambda value: value * factor <= 1)


def under(limit: float, unit: Callable[[float], str]) -> Target:
    return Target(f"Under {unit(limit)}", lambda value: value < limit, is_relative=False)


def up_to(limit: float, unit: Callable[[float], str]) -> Target:
    return Target(f"At most {unit(limit)}", lambda value: value <= limit, is_relative=False)


@dataclass(frozen=True)
class Row:
    measure: str
    unit: Callable[[float], str]
    ours: str
    # The label and the figure's name.
    peer: tuple[str, str] | None = None
    target: Target | None = None


ROWS = (
    Row("Model calls for a one-step goal", rounded, "audit-of-one-calls", None, up_to(5, rounded)),
    Row(
        "Prompt bytes that can be cached, over 40 steps",
        percent,
        "audit-unchanged-prefix-percent",
        None,
        Target("At least 80%", lambda value: value >= 80, is_relative=False),
    ),
    # The limit is release 0.1.0's: 34% of 6,682 bytes.
    Row(
        "Prompt bytes a round that cannot",
        size,
        "audit-uncached-bytes-per-round",
        None,
        up_to(2272, size),
    ),
    Row(
        "Round in memory", duration, "round/memory", ("graph-flow", "graph-flow/round"), at_most(7)
    ),
    Row("Round in memory", duration, "round/memory", ("LangGraph", "langgraph/round/memory")),
    Row(
        "Round 100,000: time",
        duration,
        "round/memory/at-100000",
        ("Round 100", "round/memory/at-100"),
        at_most(1.2),
    ),
    Row(
        "Round 100,000: brief size",
        size,
        "brief-bytes-at-100000",
        ("Round 100", "brief-bytes-at-100"),
        at_most(1.2),
    ),
    Row(
        "Durable round on SQLite",
        duration,
        "round/sqlite",
        ("Three bare commits", "round/sqlite/bare-commits"),
        at_most(1.0),
    ),
    Row(
        "Durable round on SQLite", duration, "round/sqlite", ("LangGraph", "langgraph/round/sqlite")
    ),
    Row(
        "1,000 runs on one SQLite store: time a round",
        duration,
        "round/sqlite/1000-runs",
        ("One run", "round/sqlite"),
        less_by(4),
    ),
    Row("10,000 runs in flight: memory", size, "in-flight-10000-bytes", None, under(200e6, size)),
    Row(
        "ReAct turn, over 1,000 turns",
        duration,
        "react/turn",
        ("rig-agent", "rig/turn"),
        less_by(50),
    ),
    Row(
        "CPU a round of `lh run`",
        duration,
        "lh/small/round",
        ("lh-harness", "lh-harness/small/round"),
        less_by(25),
    ),
    Row(
        "The same with 100,000 files",
        duration,
        "lh/large/round",
        ("lh-harness with its Claude guard", "lh-harness/large/round"),
        less_by(10),
    ),
    Row(
        "Planner's prompt at round 300, with 2 kB audits",
        size,
        "lh/prompt/bytes",
        ("lh-harness", "lh-harness/prompt/bytes"),
        under(24_000, size),
    ),
    Row("Resume of 100,000 rounds", duration, "resume/100000", None, under(1e9, duration)),
    Row(
        "Ledger size a round, blobs aside",
        size,
        "ledger-bytes-per-round",
        ("LangGraph", "langgraph/bytes-per-round"),
        under(1500, size),
    ),
    Row(
        "CPU of a one-round run in a new 30,000-file repository",
        duration,
        "lh/first-run",
        ("git's first `add` and `commit`", "git/first-commit"),
        at_most(0.5),
    ),
    *(
        Row(
            f"CPU of `lh {command}` with 1,000 stored runs",
            duration,
            f"lh/{command}/1000",
            ("With 100", f"lh/{command}/100"),
            at_most(1.2),
        )
        for command in ("show", "tell", "resume")
    ),
    *(
        Row(
            f"CPU of a cold `cargo {command}`",
            minutes,
            f"build/{name}",
            ("Release 0.1.0", f"earlier-build/{name}"),
            at_most(0.5),
        )
        for name, command in (
            ("install", "install"),
            ("quickstart", "run --example quickstart"),
            ("bench", "bench --bench round --no-run"),
        )
    ),
)

# Each is a sentence, and the figures that fill it in.
NOTES: tuple[tuple[str, Callable[[float], str], tuple[str, ...]], ...] = (
    (
        "A rig-agent turn takes {} near turn 100 and {} near turn 1,000.",
        duration,
        ("rig/turn/at-100", "rig/turn/at-1000"),
    ),
    (
        "The stand-in agents' CPU, subtracted from each round, is {} for `lh` and {} for lh-harness.",
        duration,
        ("lh/small/agents", "lh-harness/small/agents"),
    ),
    (
        "With 100,000 files, a whole run of one round takes {} of CPU in `lh` and {} in lh-harness.",
        duration,
        ("lh/large/one-round-run", "lh-harness/large/one-round-run"),
    ),
    (
        "At round 300 the prompt quotes, whole or in part, {} audits in `lh` and {} in lh-harness.",
        rounded,
        ("lh/prompt/audits", "lh-harness/prompt/audits"),
    ),
)


def cells(row: Row, figures: dict[str, float]) -> list[str]:
    def shown(name: str) -> str:
        return row.unit(figures[name]) if name in figures else MISSING

    ours, ratio = figures.get(row.ours), None
    peer_text = ratio_text = target_text = result = ""
    if row.peer:
        label, name = row.peer
        peer_text, ratio_text = f"{label}: {shown(name)}", MISSING
        if ours and figures.get(name):
            ratio = ours / figures[name]
            ratio_text = f"{rounded(ratio)}x" if ratio > 0.3 else f"{rounded(1 / ratio)}x less"
    if row.target:
        target_text, result = row.target.text, MISSING
        judged = ratio if row.target.is_relative else ours
        if judged is not None:
            result = "met" if row.target.is_met(judged) else "missed"
    return [row.measure, shown(row.ours), peer_text, ratio_text, target_text, result]


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {os.cpu_count()} cores, {memory:.1f} GiB, "
        f"{platform.system()} {platform.release()}, Python {platform.python_version()}"
    )


def main() -> None:
    files = Path(sys.argv[1]).glob("*.tsv")
    lines = (line.split("\t") for file in files for line in file.read_text().splitlines())
    figures = {name: float(value) for name, value in lines}
    print("| Measure | Ours | Peer or floor | Ratio | Target | Result |")
    print("|---|---|---|---|---|---|")
    for row in ROWS:
        print(f"| {' | '.join(cells(row, figures))} |")
    print()
    for sentence, unit, names in NOTES:
        if all(name in figures for name in names):
            print("-", sentence.format(*(unit(figures[name]) for name in names)))
    print(f"- Hardware: {hardware()}.")


if __name__ == "__main__":
    main()
