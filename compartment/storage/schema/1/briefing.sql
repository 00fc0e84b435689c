-- The claims that each of an agent's memory files holds or once held. It has no text, and since the files
-- are this machine's, it is neither merged nor exported.
CREATE TABLE mirrored (
    file INTEGER NOT NULL,  -- the digest of its path
    mark TEXT NOT NULL,     -- the id that follows from what the claim says
    held INTEGER NOT NULL,
    PRIMARY KEY (file, mark)
) STRICT, WITHOUT ROWID;

CREATE INDEX mirrored_by_mark ON mirrored (mark);
