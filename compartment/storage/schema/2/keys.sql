-- The caller's key, which names one slot in a namespace and project. It is part of `digest`.
ALTER TABLE memories ADD COLUMN slot TEXT;
ALTER TABLE memories ADD COLUMN metadata TEXT CHECK (json_type(metadata) = 'object');
ALTER TABLE memories ADD COLUMN pinned INTEGER NOT NULL DEFAULT 0;

CREATE INDEX memories_by_slot ON memories (slot, namespace) WHERE slot IS NOT NULL;
CREATE INDEX memories_with_metadata ON memories (namespace) WHERE metadata IS NOT NULL;
