-- Whether each reference pack was last added or removed. Its facts leave no tombstones, so this tells a merge.
-- It stands before `memories` because tables are merged and exported in the order of the schema.
CREATE TABLE packs (
    key     INTEGER PRIMARY KEY AUTOINCREMENT,
    id      TEXT NOT NULL UNIQUE,  -- the pack's name
    removed INTEGER NOT NULL,
    changed INTEGER NOT NULL
) STRICT;

-- searchable: memories
CREATE TABLE memories (
    key           INTEGER PRIMARY KEY AUTOINCREMENT,
    id            TEXT NOT NULL UNIQUE,
    namespace     TEXT NOT NULL,
    text          TEXT NOT NULL,
    digest        INTEGER NOT NULL,  -- of the normalised text, to find duplicates
    wording       TEXT NOT NULL DEFAULT '',  -- the stamp of `text`, set by an edit
    kind          TEXT NOT NULL CHECK (kind IN ('fact', 'opinion')),
    source        TEXT,
    agent         TEXT,
    project       TEXT,
    tags          TEXT NOT NULL DEFAULT '[]',  -- JSON
    auto_tags     TEXT NOT NULL DEFAULT '[]',  -- JSON
    tagged        INTEGER NOT NULL DEFAULT 0,  -- the stamp of `auto_tags`, lest a guess outweigh an edit
    importance    REAL NOT NULL,
    quarantined   INTEGER NOT NULL DEFAULT 0,
    pack          TEXT,
    depends_on    TEXT,  -- JSON: each dependency with its fingerprint
    discovered    TEXT NOT NULL,
    created       INTEGER NOT NULL,
    confirmed     INTEGER NOT NULL,
    expires       INTEGER,
    changed       INTEGER NOT NULL,
    -- These have a stamp of their own, so that a later edit elsewhere cannot undo them in a merge.
    superseded_by TEXT,
    revision_of   TEXT REFERENCES memories (id),  -- set on the earlier wording of an edited memory
    forgotten     INTEGER,
    state_changed INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX memories_by_digest ON memories (digest);
CREATE INDEX memories_by_successor ON memories (superseded_by) WHERE superseded_by IS NOT NULL;
CREATE INDEX memories_by_original ON memories (revision_of) WHERE revision_of IS NOT NULL;
CREATE INDEX memories_by_expiry ON memories (expires) WHERE expires IS NOT NULL;
CREATE INDEX memories_by_forgetting ON memories (forgotten) WHERE forgotten IS NOT NULL;
CREATE INDEX memories_by_dependence ON memories (namespace) WHERE depends_on IS NOT NULL;
