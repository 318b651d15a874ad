import time
from collections.abc import Callable


def retry(
    call: Callable[[], object],
    attempts: int = 10,
    sleep: Callable[[float], None] = time.sleep,
) -> object:
    return call()
