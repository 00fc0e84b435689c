-- What the judge read in each memory, by the memory's key. It is derived, so it is neither merged nor exported.
CREATE TABLE unread (key INTEGER PRIMARY KEY) STRICT;

CREATE TABLE sorts (key INTEGER PRIMARY KEY, sort TEXT NOT NULL) STRICT;
CREATE INDEX sorts_by_sort ON sorts (sort);

CREATE TABLE mentions (
    key    INTEGER NOT NULL,
    folded TEXT NOT NULL,
    last   TEXT,  -- the last word of a person's name of several
    name   TEXT NOT NULL,
    kind   TEXT NOT NULL,
    PRIMARY KEY (key, folded)
) STRICT, WITHOUT ROWID;

CREATE INDEX mentions_by_name ON mentions (folded);
CREATE INDEX mentions_by_last_word ON mentions (last) WHERE last IS NOT NULL;

-- Relations that a memory states, between two of its mentions.
CREATE TABLE statements (
    key       INTEGER NOT NULL,
    subject   TEXT NOT NULL,
    predicate TEXT NOT NULL,
    object    TEXT NOT NULL,
    PRIMARY KEY (key, subject, predicate, object)
) STRICT, WITHOUT ROWID;

-- Which memory was told to which agent. It holds no prompt, and stays on this machine.
CREATE TABLE told (
    number       INTEGER PRIMARY KEY,
    memory       TEXT NOT NULL,
    agent        TEXT,
    occasion     TEXT NOT NULL CHECK (occasion IN ('brief', 'prompt')),
    conversation TEXT,
    at           INTEGER NOT NULL
) STRICT;

CREATE INDEX told_by_memory ON told (memory);

INSERT INTO unread SELECT key FROM memories WHERE revision_of IS NULL AND pack IS NULL;

CREATE TRIGGER read_new AFTER INSERT ON memories WHEN NEW.pack IS NULL
BEGIN INSERT OR IGNORE INTO unread VALUES (NEW.key); END;

CREATE TRIGGER forget_reading AFTER DELETE ON memories BEGIN DELETE FROM unread WHERE key = OLD.key; DELETE FROM
sorts WHERE key = OLD.key; DELETE FROM mentions WHERE key = OLD.key; DELETE FROM statements WHERE key = OLD.key; END;

-- What a user decided about a name, or about a derived relation, whose id is then in `folded`. The latest holds.
CREATE TABLE corrections (
    key       INTEGER PRIMARY KEY AUTOINCREMENT,
    id        TEXT NOT NULL UNIQUE,
    namespace TEXT NOT NULL,
    folded    TEXT NOT NULL,
    verdict   TEXT NOT NULL CHECK (verdict IN ('same', 'apart', 'dismissed')),
    name      TEXT,  -- what it is the same as
    changed   INTEGER NOT NULL
) STRICT;

-- What a user said that may be worth keeping. It is no memory until someone accepts it.
CREATE TABLE suggestions (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    namespace    TEXT NOT NULL,
    text         TEXT NOT NULL,
    kind         TEXT NOT NULL CHECK (kind IN ('fact', 'opinion')),
    agent        TEXT,
    project      TEXT,
    conversation TEXT,
    confidence   REAL NOT NULL,
    changed      INTEGER NOT NULL
) STRICT;

-- Whether a hook acted on the verdict, or it only answered a check. Format 1 did not say.
ALTER TABLE verdicts ADD COLUMN enforced INTEGER;
