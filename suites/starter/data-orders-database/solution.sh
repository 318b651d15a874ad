#!/bin/sh
python3 -I - <<'EOF'
import csv, sqlite3
from pathlib import Path
def read(path):
    return Path(path).read_text(encoding="utf-8")
db = sqlite3.connect("shop.db")
db.executescript("""CREATE TABLE parts(sku TEXT PRIMARY KEY, cents INTEGER);
CREATE TABLE orders(id INTEGER PRIMARY KEY, sku TEXT REFERENCES parts, quantity INTEGER CHECK (quantity > 0));
CREATE TABLE rejects(id INTEGER, reason TEXT);
CREATE TABLE audit(id INTEGER, old_quantity INTEGER, new_quantity INTEGER);
CREATE VIEW revenue(sku, cents) AS SELECT sku, coalesce(sum(quantity * cents), 0) FROM parts LEFT JOIN orders USING (sku) GROUP BY sku;
CREATE TRIGGER changed AFTER UPDATE ON orders WHEN old.quantity <> new.quantity
BEGIN INSERT INTO audit VALUES (new.id, old.quantity, new.quantity); END;""")
parts = {s.strip().upper(): round(float(p) * 100) for s, p in csv.reader(read("parts.csv").splitlines()[1:])}
db.executemany("INSERT INTO parts VALUES (?, ?)", parts.items())
for i, (s, q) in {i: (s.strip().upper(), q) for i, s, q in csv.reader(read("orders.csv").splitlines()[1:])}.items():
    if s in parts and q.isdigit() and int(q):
        db.execute("INSERT INTO orders VALUES (?, ?, ?)", (i, s, q))
    else:
        db.execute("INSERT INTO rejects VALUES (?, ?)", (i, "quantity" if s in parts else "sku"))
db.commit()
EOF
