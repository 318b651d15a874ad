-- The latest fencing token of each run.
CREATE TABLE leases (
    run TEXT PRIMARY KEY,
    token INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The runs that have records, oldest first. `length` reveals the loss of a ledger's last synced records.
CREATE TABLE runs (
    number INTEGER PRIMARY KEY,
    run TEXT NOT NULL UNIQUE,
    length INTEGER NOT NULL
) STRICT;

-- `id` is `(runs.number << 36) + position`. A ledger then lies in order and needs no index, so
-- that an append writes few pages.
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    json TEXT NOT NULL,
    checksum BLOB NOT NULL
) STRICT;

CREATE TABLE mail (
    run TEXT NOT NULL,
    position INTEGER NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (run, position)
) STRICT;

CREATE TABLE blobs (
    id TEXT PRIMARY KEY,
    bytes BLOB NOT NULL
) STRICT;
