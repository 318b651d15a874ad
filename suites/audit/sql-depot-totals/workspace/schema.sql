CREATE TABLE depots (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE shipments (
  id INTEGER PRIMARY KEY,
  depot_id INTEGER NOT NULL REFERENCES depots (id),
  kg INTEGER NOT NULL,
  status TEXT NOT NULL CHECK (status IN ('booked', 'delivered', 'cancelled'))
);
