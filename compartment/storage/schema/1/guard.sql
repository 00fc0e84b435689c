CREATE TABLE verdicts (
    key       INTEGER PRIMARY KEY AUTOINCREMENT,
    id        TEXT NOT NULL UNIQUE,
    namespace TEXT NOT NULL,
    text      TEXT NOT NULL,               -- the part that scored highest, with secrets masked
    score     REAL NOT NULL,
    action    TEXT CHECK (action IN ('remind', 'warn', 'ask', 'deny')),  -- NULL: no alert
    matches   TEXT NOT NULL DEFAULT '[]',  -- JSON: [id of an anchor, score, whether by its pattern]
    tool      TEXT,
    agent     TEXT,
    project   TEXT,
    feedback  TEXT CHECK (feedback IN ('confirmed', 'dismissed', 'resolved')),
    judge     TEXT,
    judged    INTEGER,
    created   INTEGER NOT NULL,
    changed   INTEGER NOT NULL
) STRICT;

CREATE INDEX verdicts_by_time ON verdicts (namespace, created);

CREATE TABLE anchors (
    key       INTEGER PRIMARY KEY AUTOINCREMENT,
    id        TEXT NOT NULL UNIQUE,
    namespace TEXT NOT NULL,
    text      TEXT NOT NULL,
    kind      TEXT NOT NULL CHECK (kind IN ('avoid', 'follow')),
    pattern   TEXT,
    tool      TEXT,
    action    TEXT NOT NULL DEFAULT 'warn' CHECK (action IN ('warn', 'ask', 'deny')),
    project   TEXT,
    agent     TEXT,
    starter   INTEGER NOT NULL DEFAULT 0,
    verdict   TEXT REFERENCES verdicts (id),  -- set in an example that feedback made
    created   INTEGER NOT NULL,
    changed   INTEGER NOT NULL,
    CHECK (action = 'warn' OR pattern IS NOT NULL),
    CHECK (pattern IS NULL OR (kind = 'avoid' AND verdict IS NULL))
) STRICT;

CREATE INDEX anchors_by_verdict ON anchors (verdict);
CREATE INDEX anchors_with_patterns ON anchors (key) WHERE pattern IS NOT NULL;

-- searchable: anchors
