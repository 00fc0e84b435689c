-- Whether one memory outdates another, as the judge guessed or a person decided. There is one record for a pair.
CREATE TABLE judgements (
    key        INTEGER PRIMARY KEY AUTOINCREMENT,
    id         TEXT NOT NULL UNIQUE,  -- from the two memories' ids, in either order
    namespace  TEXT NOT NULL,
    older      TEXT NOT NULL REFERENCES memories (id),
    newer      TEXT NOT NULL,  -- outlives a shredded memory, to say that a guess retired the older
    -- Three are guesses, and 'yes' and 'no' decisions. A 'rival' is a change that two copies made apart.
    verdict    TEXT NOT NULL CHECK (verdict IN ('sure', 'unsure', 'withdrawn', 'rival', 'yes', 'no')),
    confidence REAL NOT NULL,
    created    INTEGER NOT NULL,
    changed    INTEGER NOT NULL  -- a guess counts up from 1, so that every decision outweighs it in a merge
) STRICT;

CREATE INDEX judgements_by_older ON judgements (older);
CREATE INDEX judgements_by_newer ON judgements (newer);

-- The memories that are still to be judged against this file's others. However one comes in, it lands here.
CREATE TABLE unjudged (key INTEGER PRIMARY KEY) STRICT;

INSERT INTO unjudged SELECT key FROM memories WHERE superseded_by IS NULL AND pack IS NULL;

CREATE TRIGGER judge_new AFTER INSERT ON memories WHEN NEW.superseded_by IS NULL AND NEW.pack IS NULL
BEGIN INSERT OR IGNORE INTO unjudged VALUES (NEW.key); END;

CREATE TRIGGER judge_again AFTER UPDATE OF quarantined, project ON memories
WHEN NEW.quarantined < OLD.quarantined OR NEW.project IS NOT OLD.project
BEGIN INSERT OR IGNORE INTO unjudged VALUES (NEW.key); END;

CREATE TRIGGER judge_no_more AFTER DELETE ON memories
BEGIN DELETE FROM unjudged WHERE key = OLD.key; END;
