#!/bin/sh
set -eu
cat > settings.py <<'EOF'
import configparser


def response_wait(path: str) -> int:
    """Return the seconds to wait for the upstream's answer."""
    parser = configparser.ConfigParser()
    parser.read(path)
    upstream = parser["upstream"]
    key = "read_timeout" if "read_timeout" in upstream else "timeout"
    return upstream.getint(key, 30)
EOF
cat > README.md <<'EOF'
# Gateway settings

| Key in `[upstream]` | Meaning |
|---|---|
| `host` | Where requests go |
| `connect_timeout` | Seconds to wait for a connection |
| `read_timeout` | Seconds to wait for an answer, 30 by default |
EOF
cat > deploy/production.ini <<'EOF'
[upstream]
host = api.example
connect_timeout = 3
read_timeout = 20
EOF
cat > deploy/staging.ini <<'EOF'
[upstream]
host = staging.example
connect_timeout = 3
read_timeout = 60
EOF
cat > tools/replay/local.ini <<'EOF'
[upstream]
host = replay.example
connect_timeout = 3
read_timeout = 300
EOF
cat <<'EOF'
Renamed the setting to read_timeout in the loader, the README and the .ini files, with the same values. The loader falls back on the old key, and then on 30.
EOF
