-- JSON: the stamp of each field and tag, where that is not `changed`.
ALTER TABLE memories ADD COLUMN stamps TEXT NOT NULL DEFAULT '{}';
ALTER TABLE relations ADD COLUMN stamps TEXT NOT NULL DEFAULT '{}';
ALTER TABLE handoffs ADD COLUMN stamps TEXT NOT NULL DEFAULT '{}';
ALTER TABLE artifacts ADD COLUMN stamps TEXT NOT NULL DEFAULT '{}';

-- Equal to `superseded_by` while a merge has set this memory aside, because that one says the same.
ALTER TABLE memories ADD COLUMN twin_of TEXT;
CREATE INDEX memories_by_twin ON memories (twin_of) WHERE twin_of IS NOT NULL;

-- JSON: the digests of the texts that this one was split into.
ALTER TABLE memories ADD COLUMN pieces TEXT;
CREATE INDEX memories_that_were_split ON memories (namespace) WHERE pieces IS NOT NULL;
CREATE INDEX memories_replaced_by_age ON memories (created) WHERE superseded_by IS NOT NULL;

-- The id of the memory that was made from the claim, where that is not `mark`.
ALTER TABLE mirrored ADD COLUMN memory TEXT;
CREATE INDEX mirrored_by_memory ON mirrored (coalesce(memory, mark));

-- Texts that were shredded, or forgotten and then swept. A row never changes, so a merge is a union.
CREATE TABLE erased_texts (
    key      INTEGER PRIMARY KEY AUTOINCREMENT,
    id       TEXT NOT NULL UNIQUE,
    secret   TEXT NOT NULL,     -- the key of the two hashes
    mark     TEXT NOT NULL,     -- of the namespace and the text
    place    TEXT NOT NULL,     -- of those and the project
    shredded INTEGER NOT NULL,
    changed  INTEGER NOT NULL   -- what was stored after this is not meant
) STRICT;

CREATE INDEX erased_texts_by_mark ON erased_texts (secret, mark);

-- What a sweep knew of each record that it erased. Unlike a tombstone, it yields to what it had not seen.
CREATE TABLE remains (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    record_table TEXT NOT NULL,
    record_id    TEXT NOT NULL,
    outline      TEXT NOT NULL CHECK (json_type(outline) = 'object'),  -- its stamps and state, and no content
    changed      INTEGER NOT NULL
) STRICT;

CREATE INDEX remains_by_record ON remains (record_id);

-- How long this file has seen each record wait to be swept. It is neither merged nor exported.
CREATE TABLE waiting (
    record_table TEXT NOT NULL,
    id           TEXT NOT NULL,
    since        INTEGER NOT NULL,
    looked       INTEGER NOT NULL,
    waited       INTEGER NOT NULL,  -- as far as it was seen to pass: a leap of the clock counts for little
    PRIMARY KEY (record_table, id)
) STRICT, WITHOUT ROWID;

INSERT INTO waiting SELECT 'memories', id, forgotten, forgotten, 0 FROM memories WHERE forgotten IS NOT NULL;
INSERT INTO waiting SELECT 'relations', id, forgotten, forgotten, 0 FROM relations WHERE forgotten IS NOT NULL;

-- Format 1 gave a tombstone to what had merely expired, which would erase it where its life was extended.
CREATE TEMP TABLE lapsed AS
    SELECT record_table, record_id AS id FROM changes
    WHERE record_table IN ('memories', 'relations', 'turns', 'artifacts', 'artifact_contents')
    GROUP BY record_table, record_id
    HAVING max(action IN ('erase', 'expire')) AND NOT max(action IN ('forget', 'unlink', 'shred', 'merge', 'import'));
DELETE FROM tombstones WHERE (record_table, id) IN lapsed;
DROP TABLE lapsed;
