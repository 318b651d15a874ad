#!/bin/sh
set -eu
cat > logins.py <<'EOF'
IDLE_LIMIT = 30 * 60
AGE_LIMIT = 12 * 60 * 60


def expired(login: dict[str, int], now: float) -> bool:
    idle = now - login["seen"] / 1000
    age = now - login["created"] / 1000
    return idle >= IDLE_LIMIT or age >= AGE_LIMIT
EOF
cat <<'EOF'
expired() is now true after 30 idle minutes or 12 hours of age, with both limits inclusive. store.py is unchanged.
EOF
