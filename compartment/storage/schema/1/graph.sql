CREATE TABLE relations (
    key              INTEGER PRIMARY KEY AUTOINCREMENT,
    id               TEXT NOT NULL UNIQUE,
    namespace        TEXT NOT NULL,
    subject          TEXT NOT NULL,
    predicate        TEXT NOT NULL,
    object           TEXT NOT NULL,
    -- The same three without case, which SQLite can take away only in ASCII.
    subject_folded   TEXT NOT NULL,
    predicate_folded TEXT NOT NULL,
    object_folded    TEXT NOT NULL,
    valid_from       TEXT,  -- the first and the last day on which it held
    valid_to         TEXT,
    memory           TEXT REFERENCES memories (id),
    agent            TEXT,
    created          INTEGER NOT NULL,
    changed          INTEGER NOT NULL,
    forgotten        INTEGER,
    state_changed    INTEGER NOT NULL DEFAULT 0
) STRICT;

CREATE INDEX relations_by_subject ON relations (subject_folded);
CREATE INDEX relations_by_object ON relations (object_folded);
CREATE INDEX relations_by_memory ON relations (memory) WHERE memory IS NOT NULL;
CREATE INDEX relations_by_forgetting ON relations (forgotten) WHERE forgotten IS NOT NULL;
