-- Instants are microseconds since 1970 in UTC. Days are ISO dates.
--
-- A table with `key`, `id` and `changed` holds records. `key` is local to this file and never reused,
-- `id` is the same in every vault, and `changed` is the stamp that decides a merge.

CREATE TABLE vault (
    id      TEXT NOT NULL,
    created INTEGER NOT NULL,
    model   INTEGER NOT NULL  -- the number of the model that searches use
) STRICT;

-- The model in use and, during a re-embedding, the next one.
CREATE TABLE models (
    number INTEGER PRIMARY KEY,
    name   TEXT NOT NULL,
    sha256 TEXT  -- NULL once its vectors only wait to be deleted
) STRICT;

CREATE TABLE settings (
    key     INTEGER PRIMARY KEY AUTOINCREMENT,
    id      TEXT NOT NULL UNIQUE,  -- the setting's name
    value   TEXT NOT NULL,         -- JSON
    changed INTEGER NOT NULL
) STRICT;

-- Erased records, for good, so that no merge or import brings one back.
CREATE TABLE tombstones (
    record_table TEXT NOT NULL,
    id           TEXT NOT NULL,
    erased       INTEGER NOT NULL,
    PRIMARY KEY (record_table, id)
) STRICT, WITHOUT ROWID;

-- Who changed what and when. It is the audit log, and the feed that keeps indexes in RAM up to date.
CREATE TABLE changes (
    revision     INTEGER PRIMARY KEY,
    at           INTEGER NOT NULL,
    agent        TEXT,
    action       TEXT NOT NULL,
    record_table TEXT,
    record_id    TEXT,
    record_key   INTEGER,
    link         BLOB NOT NULL  -- SHA-256 over the link before and this row
) STRICT;

-- A shred that no scrub has followed was cut short, and is finished at the next open.
CREATE INDEX changes_by_shredding ON changes (action) WHERE action IN ('shred', 'scrub');
