-- Each record ties labels to one project, and most also say where it was seen. Records that share a label or a
-- repository are one project, so two vaults that each met it apart agree once they are merged.
CREATE TABLE projects (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    label        TEXT NOT NULL,
    aliases      TEXT NOT NULL DEFAULT '',  -- other labels that mean it, one to a line
    folder       TEXT,
    remote       TEXT,  -- host and path, without scheme or credentials
    first_commit TEXT,
    changed      INTEGER NOT NULL
) STRICT;

CREATE INDEX memories_by_project ON memories (project, namespace) WHERE project IS NOT NULL;
CREATE INDEX turns_by_project ON turns (project, namespace) WHERE project IS NOT NULL;
CREATE INDEX verdicts_by_project ON verdicts (project, namespace) WHERE project IS NOT NULL;
CREATE INDEX anchors_by_project ON anchors (project, namespace) WHERE project IS NOT NULL;
CREATE INDEX handoffs_by_project ON handoffs (project, namespace) WHERE project IS NOT NULL;
