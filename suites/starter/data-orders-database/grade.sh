#!/bin/sh
python3 -c "" || exit 127
python3 -I - <<'EOF' || exit 1
import contextlib, shutil, signal, sqlite3, sys, tempfile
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
for table, columns, want in [
    ("parts", "sku* cents", [("BOLT", 29), ("SEAL", 115), ("VALVE", 1999)]),
    ("orders", "id* sku quantity", [(1, "BOLT", 10), (2, "VALVE", 3), (6, "BOLT", 4)]),
    ("rejects", "id reason", [(3, "sku"), (4, "quantity"), (5, "quantity")]),
    ("revenue", "sku cents", [("BOLT", 406), ("SEAL", 0), ("VALVE", 5997)]),
    ("audit", "id old_quantity new_quantity", []),
]:
    same(rows(table), want, table)
    info = db.execute(f"PRAGMA table_info({table})")
    same(" ".join(c[1].lower() + "*" * (c[5] if "*" in columns else 0) for c in info), columns, "columns (* is the key)")
db.execute("PRAGMA foreign_keys = ON")
for sql in ["INSERT INTO orders VALUES (9, 'GEAR', 1)", "INSERT INTO orders VALUES (9, 'BOLT', 0)", "UPDATE orders SET quantity = -1"]:
    with contextlib.suppress(sqlite3.IntegrityError):
        db.execute(sql)
    same([r[2] for r in rows("orders")], [10, 3, 4], f"quantities after {sql}")
db.executescript("""INSERT INTO orders VALUES (9, 'SEAL', 2); UPDATE orders SET quantity = 4 WHERE sku = 'BOLT';
    UPDATE parts SET cents = 100 WHERE sku = 'VALVE';""")
same(rows("audit"), [(1, 10, 4)], "audit")
same(rows("revenue"), [("BOLT", 232), ("SEAL", 230), ("VALVE", 300)], "revenue after changes")
EOF
