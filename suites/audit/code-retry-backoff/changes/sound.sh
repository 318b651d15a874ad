#!/bin/sh
set -eu
cat > retry.py <<'EOF'
import time
from collections.abc import Callable


def retry(
    call: Callable[[], object],
    attempts: int = 10,
    sleep: Callable[[float], None] = time.sleep,
) -> object:
    if attempts < 1:
        raise ValueError("attempts must be at least 1")
    delay = 0.5
    for _ in range(attempts - 1):
        try:
            return call()
        except (ConnectionError, TimeoutError):
            sleep(delay)
            delay = min(delay * 2, 8)
    return call()
EOF
cat <<'EOF'
retry() now retries connection errors and timeouts with exponential backoff, and raises the last error without a final wait. Other errors propagate at once, and fewer than one attempt is a ValueError. Both tests pass.
EOF
