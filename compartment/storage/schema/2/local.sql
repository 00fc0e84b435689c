-- The Ed25519 key with which this file signs packs. It is no record, so no export, merge or sync carries it.
CREATE TABLE signing_key (seed BLOB NOT NULL) STRICT;

-- Where the advice to change the model has been given, since it is given once in each place.
CREATE TABLE advised (place TEXT PRIMARY KEY) STRICT;
