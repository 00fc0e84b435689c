-- This file's part in a sync: the folder, its key and what was last seen there. No table here holds records.
CREATE TABLE sync_state (
    state TEXT NOT NULL  -- JSON, in one row at most
) STRICT;

-- Each sending of changes that this vault has taken in or made.
CREATE TABLE sync_events (
    id    INTEGER PRIMARY KEY,  -- random, and odd if it shredded something
    since INTEGER NOT NULL      -- all that it changed here is logged after this revision
) STRICT;

-- Memories that each replaced the same one in another copy, until both have arrived and can be asked about.
CREATE TABLE rival_successors (one TEXT NOT NULL, other TEXT NOT NULL, PRIMARY KEY (one, other)) STRICT;
