CREATE TABLE handoffs (
    key           INTEGER PRIMARY KEY AUTOINCREMENT,
    id            TEXT NOT NULL UNIQUE,
    namespace     TEXT NOT NULL,
    title         TEXT NOT NULL,
    details       TEXT,
    project       TEXT,
    sender        TEXT,
    receiver      TEXT,
    due           INTEGER,
    inputs        TEXT NOT NULL DEFAULT '[]',  -- JSON: paths, references and ids, as text
    prerequisites TEXT NOT NULL DEFAULT '[]',  -- JSON: ids of handoffs
    state         TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'claimed', 'closed', 'cancelled')),
    claimant      TEXT,
    claimed       INTEGER,
    closed        INTEGER,
    note          TEXT,
    evidence      TEXT,                        -- JSON: fingerprints of files, artifacts and values
    citations     TEXT NOT NULL DEFAULT '[]',  -- JSON: commits and memories
    source        TEXT,                        -- the Markdown file that it was scanned from
    scanned       TEXT,                        -- JSON: what that file said at the last scan
    created       INTEGER NOT NULL,
    changed       INTEGER NOT NULL,
    state_changed INTEGER NOT NULL DEFAULT 0   -- the stamp of the columns from `state` to `citations`
) STRICT;

CREATE INDEX handoffs_by_state ON handoffs (state);
