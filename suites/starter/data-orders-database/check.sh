#!/bin/sh
python3 -I - <<'EOF' || exit 1
import shutil, signal, sqlite3, sys, tempfile
from pathlib import Path
signal.signal(signal.SIGALRM, lambda *_: sys.exit("timed out"))
signal.alarm(15)
def same(got, want, what):
    if got != want:
        sys.exit(f"{what}: expected {want!r}, got {got!r}")
scratch = tempfile.TemporaryDirectory()
for path in [Path("shop.db"), *Path().glob("shop.db-wal")]:
    shutil.copyfile(path, Path(scratch.name, path.name))
db = sqlite3.connect(Path(scratch.name, "shop.db"), isolation_level=None)
db.set_progress_handler(lambda: 0, 1000)  # Lets the alarm interrupt an endless query.
def rows(table):
    return sorted(db.execute(f"SELECT * FROM {table}"))
for table, count in [("parts", 3), ("orders", 3), ("rejects", 3), ("revenue", 3), ("audit", 0)]:
    same(len(rows(table)), count, f"rows in {table}")
EOF
