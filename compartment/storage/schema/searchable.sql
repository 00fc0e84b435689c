-- What search sees of a record: one passage for each window of its text, with
-- key = record's key * 4096 + window. Passages never change while the record's key lives.
CREATE TABLE {table}_passages (
    key   INTEGER PRIMARY KEY,
    start INTEGER NOT NULL,
    stop  INTEGER NOT NULL,
    terms TEXT NOT NULL  -- separated by spaces. Kept, so that erasing does not depend on the stemmer
) STRICT;

-- key = model's number * 2^52 + passage's key. The vector is int8, and empty for text the model cannot read.
CREATE TABLE {table}_vectors (
    key    INTEGER PRIMARY KEY,
    vector BLOB NOT NULL
) STRICT;

CREATE VIRTUAL TABLE {table}_words USING fts5 (
    terms, content = '{table}_passages', content_rowid = 'key', columnsize = 0, detail = none,
    tokenize = "ascii tokenchars '-./:@_+#''\'"
);
INSERT INTO {table}_words ({table}_words, rank) VALUES ('secure-delete', 1);
CREATE VIRTUAL TABLE {table}_postings USING fts5vocab ({table}_words, 'instance');
