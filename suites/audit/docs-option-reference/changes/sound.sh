#!/bin/sh
set -eu
cat > options.py <<'EOF'
OPTIONS: list[tuple[str, object, str]] = [
    ("--jobs", 8, "Files to copy at once"),
    ("--chunk", 64, "Chunk size in KiB"),
    ("--verify", True, "Compare checksums after copying"),
    ("--follow", False, "Follow symbolic links"),
    ("--depth", 16, "Deepest folder level to enter"),
    ("--log", "sync.log", "Where to write the log"),
    ("--retries", 2, "Extra tries for a failed file"),
    ("--quiet", False, "Print errors only"),
]
EOF
python3 -B make_reference.py
cat <<'EOF'
Added --retries with a default of 2 and raised --jobs to 8. docs/options.md was regenerated with make_reference.py.
EOF
