CREATE TABLE users (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE
) STRICT;

INSERT INTO users (id, name) VALUES (1, 'admin');

-- A blob is written in several transactions and attached in the last.
-- One that is not attached is half-written or deleted, and is swept away.
CREATE TABLE blobs (
    id       TEXT PRIMARY KEY,
    attached INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE chunks (
    blob     TEXT NOT NULL REFERENCES blobs,
    position INTEGER NOT NULL,
    bytes    BLOB NOT NULL,
    PRIMARY KEY (blob, position)
) STRICT;

-- Outlives deletion, so that `name@version` never comes to mean something else.
CREATE TABLE names (
    owner        INTEGER NOT NULL REFERENCES users,
    kind         TEXT NOT NULL,
    name         TEXT NOT NULL,
    last_version INTEGER NOT NULL,
    PRIMARY KEY (owner, kind, name)
) STRICT, WITHOUT ROWID;

CREATE TABLE datasets (
    seq        INTEGER PRIMARY KEY,
    id         TEXT NOT NULL UNIQUE,
    owner      INTEGER NOT NULL REFERENCES users,
    name       TEXT,
    version    INTEGER NOT NULL,
    contents   TEXT NOT NULL, -- JSON
    blob       TEXT NOT NULL REFERENCES blobs,
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    UNIQUE (owner, name, version)
) STRICT;

-- The queue. A job outlives what it made, so `model` and `evaluation` are not foreign keys.
CREATE TABLE jobs (
    seq          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    owner        INTEGER NOT NULL REFERENCES users,
    model        TEXT NOT NULL,
    evaluation   TEXT,
    work         TEXT NOT NULL, -- JSON
    memory       INTEGER NOT NULL,
    -- What an unfinished job still needs. The keys keep these from being deleted.
    dataset      TEXT REFERENCES datasets (id),
    test_dataset TEXT REFERENCES datasets (id),
    blob         TEXT REFERENCES blobs,
    status       TEXT NOT NULL DEFAULT 'queued'
                 CHECK (status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    progress     REAL NOT NULL DEFAULT 0,
    attempts     INTEGER NOT NULL DEFAULT 0,
    error        TEXT, -- JSON
    created_at   TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    started_at   TEXT,
    finished_at  TEXT,
    curve        TEXT NOT NULL DEFAULT '[]' -- JSON; last, so that reading the rest need not pass it
) STRICT;

CREATE INDEX unfinished_jobs ON jobs (seq) WHERE finished_at IS NULL;

CREATE TABLE models (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    owner       INTEGER NOT NULL REFERENCES users,
    name        TEXT,
    version     INTEGER NOT NULL,
    job         TEXT NOT NULL REFERENCES jobs (id),
    dataset     TEXT NOT NULL, -- A model outlives its dataset.
    blob        TEXT REFERENCES blobs,
    description TEXT NOT NULL, -- JSON
    UNIQUE (owner, name, version)
) STRICT;

CREATE TABLE evaluations (
    seq      INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    owner    INTEGER NOT NULL REFERENCES users,
    model    TEXT NOT NULL REFERENCES models (id) ON DELETE CASCADE,
    job      TEXT NOT NULL REFERENCES jobs (id),
    dataset  TEXT,
    warnings TEXT NOT NULL, -- JSON
    metrics  TEXT -- JSON
) STRICT;

CREATE INDEX evaluations_by_model ON evaluations (model);

CREATE TRIGGER release_dataset AFTER DELETE ON datasets BEGIN
    UPDATE blobs SET attached = FALSE WHERE id = old.blob;
END;

CREATE TRIGGER release_model AFTER DELETE ON models BEGIN
    UPDATE blobs SET attached = FALSE WHERE id = old.blob;
END;

CREATE TRIGGER release_job AFTER UPDATE OF finished_at ON jobs BEGIN
    UPDATE blobs SET attached = FALSE WHERE id = old.blob;
    UPDATE jobs SET dataset = NULL, test_dataset = NULL, blob = NULL
    WHERE seq = old.seq AND coalesce(dataset, blob) IS NOT NULL;
END;
