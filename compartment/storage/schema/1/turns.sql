-- A conversation is the turns that share a namespace and a `conversation`. It has no record of its own, so
-- two vaults that each hold a part of it merge turn by turn.
-- searchable: turns
CREATE TABLE turns (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,  -- a hash of namespace, conversation and name
    namespace    TEXT NOT NULL,
    conversation TEXT NOT NULL,         -- the caller's id for the conversation
    name         TEXT NOT NULL,         -- the caller's id for the turn
    position     INTEGER NOT NULL,
    speaker      TEXT NOT NULL,
    text         TEXT NOT NULL,
    at           INTEGER NOT NULL,
    title        TEXT,                  -- the conversation's, as of this turn
    agent        TEXT,
    project      TEXT,
    changed      INTEGER NOT NULL,
    -- A name is part of what a turn means. A role is not, and would spoil "user" as a keyword.
    heading      TEXT AS (iif(lower(speaker) IN ('user', 'assistant', 'system', 'tool'), '', speaker || ': '))
) STRICT;

CREATE INDEX turns_in_order ON turns (conversation, namespace, position);
CREATE INDEX turns_by_time ON turns (at);
