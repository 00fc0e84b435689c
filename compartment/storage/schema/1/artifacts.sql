-- Each content once in a namespace, however many artifacts have it.
CREATE TABLE artifact_contents (
    key       INTEGER PRIMARY KEY AUTOINCREMENT,
    id        TEXT NOT NULL UNIQUE,
    namespace TEXT NOT NULL,
    sha256    TEXT NOT NULL,
    changed   INTEGER NOT NULL,
    content   BLOB NOT NULL
) STRICT;

CREATE INDEX artifact_contents_by_hash ON artifact_contents (sha256, namespace);

-- searchable: artifacts
CREATE TABLE artifacts (
    key        INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,  -- a keyed hash, whose start is the reference
    namespace  TEXT NOT NULL,
    text       TEXT NOT NULL,  -- what a search finds: the name and the summary
    name       TEXT,
    params     TEXT NOT NULL,  -- JSON
    slot       TEXT,  -- a hash of namespace, name and params: the same in each version of a named result
    summary    TEXT NOT NULL,
    kind       TEXT NOT NULL CHECK (kind IN ('text', 'json', 'table', 'graph', 'vectors')),
    shape      TEXT NOT NULL,
    size       INTEGER NOT NULL,
    sha256     TEXT NOT NULL,  -- with `namespace`, names the content
    depends_on TEXT,  -- JSON: each dependency with its fingerprint
    replaced   INTEGER NOT NULL DEFAULT 0,
    agent      TEXT,
    created    INTEGER NOT NULL,
    confirmed  INTEGER NOT NULL,
    expires    INTEGER,
    changed    INTEGER NOT NULL
) STRICT;

CREATE INDEX artifacts_by_slot ON artifacts (slot) WHERE slot IS NOT NULL;
CREATE INDEX artifacts_by_content ON artifacts (sha256, namespace);
CREATE INDEX artifacts_by_expiry ON artifacts (expires) WHERE expires IS NOT NULL;

-- The key of references, so that one says nothing about a guessed content. It stays in this file.
CREATE TABLE artifact_key (secret BLOB NOT NULL) STRICT;
INSERT INTO artifact_key VALUES (randomblob(32));

-- One record for each copy of the vault, day, agent and tool, so that a merge adds and never overwrites.
-- It is in no namespace: only the owner reads it.
CREATE TABLE usage (
    key       INTEGER PRIMARY KEY AUTOINCREMENT,
    id        TEXT NOT NULL UNIQUE,
    day       TEXT NOT NULL,
    agent     TEXT NOT NULL,
    tool      TEXT NOT NULL,
    counts    TEXT NOT NULL,  -- JSON: numbers by name
    changed   INTEGER NOT NULL
) STRICT;
