-- Without `key` and `changed` these are not records, so no export, merge or salvage carries one. A token
-- opens the file that granted it, and an older copy of the vault cannot merge a revoked one back in.
CREATE TABLE tokens (
    id      TEXT PRIMARY KEY,
    name    TEXT NOT NULL UNIQUE,
    digest  BLOB NOT NULL UNIQUE,  -- SHA-256 of the secret
    scopes  TEXT NOT NULL,         -- a JSON list
    created INTEGER NOT NULL,
    expires INTEGER
) STRICT;
