import time


def stamp() -> int:
    return time.time_ns() // 1_000_000


def create() -> dict[str, int]:
    now = stamp()
    return {"created": now, "seen": now}


def touch(login: dict[str, int]) -> None:
    login["seen"] = stamp()
