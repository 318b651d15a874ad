-- A run has a row from its first lease, and a `number` from its first record.
CREATE TABLE longhorizon.runs (
    run text PRIMARY KEY,
    number bigint UNIQUE,
    -- The latest fencing token, and the advisory lock that its holder keeps while it lives.
    token bigint NOT NULL,
    owner bigint,
    length bigint NOT NULL DEFAULT 0,
    mail bigint NOT NULL DEFAULT 0
);

CREATE SEQUENCE longhorizon.run_numbers;

-- `text` and not `jsonb`, which refuses the NUL that a goal or a command's output may hold.
CREATE TABLE longhorizon.records (
    run text NOT NULL,
    position bigint NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, position)
);

-- `key` keeps a retry from posting twice.
CREATE TABLE longhorizon.mail (
    run text NOT NULL,
    position bigint NOT NULL,
    key text NOT NULL,
    json text NOT NULL,
    PRIMARY KEY (run, position),
    UNIQUE (run, key)
);

CREATE TABLE longhorizon.blobs (
    id text PRIMARY KEY,
    bytes bytea NOT NULL
);
