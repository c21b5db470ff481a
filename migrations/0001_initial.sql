CREATE TABLE users (
    seq         INTEGER PRIMARY KEY AUTOINCREMENT, -- Never reused, so nothing passes to a later user.
    id          TEXT NOT NULL UNIQUE,
    name        TEXT NOT NULL UNIQUE COLLATE NOCASE,
    disabled    INTEGER NOT NULL DEFAULT FALSE,
    storage     INTEGER NOT NULL DEFAULT 0, -- Kept by triggers.
    max_storage INTEGER,
    created_at  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
) STRICT;

INSERT INTO users (seq, id, name) VALUES (1, 'user_' || lower(hex(randomblob(8))), 'admin');

CREATE TABLE tokens (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    owner       INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    digest      BLOB NOT NULL UNIQUE, -- SHA-256
    scope       TEXT NOT NULL CHECK (scope IN ('predict', 'read', 'full')),
    model       TEXT,
    rate_limit  INTEGER,
    description TEXT,
    expires_at  TEXT,
    created_at  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))
) STRICT;

CREATE INDEX tokens_by_owner ON tokens (owner);

-- A blob is written in several transactions and attached in the last.
-- One that is not attached is half-written or deleted, and is swept away.
CREATE TABLE blobs (
    id       TEXT PRIMARY KEY,
    attached INTEGER NOT NULL,
    owner    INTEGER NOT NULL, -- A blob outlives its owner until the sweep.
    bytes    INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

CREATE INDEX loose_blobs ON blobs (id) WHERE NOT attached;

CREATE TABLE chunks (
    blob     TEXT NOT NULL REFERENCES blobs,
    position INTEGER NOT NULL,
    bytes    BLOB NOT NULL,
    PRIMARY KEY (blob, position)
) STRICT;

-- Outlives deletion, so that `name@version` never comes to mean something else.
CREATE TABLE names (
    owner        INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    kind         TEXT NOT NULL,
    name         TEXT NOT NULL,
    last_version INTEGER NOT NULL,
    PRIMARY KEY (owner, kind, name)
) STRICT, WITHOUT ROWID;

-- What datasets and models have in common. Its rows are short, so that lists can pass over many.
CREATE TABLE items (
    seq         INTEGER PRIMARY KEY AUTOINCREMENT, -- Never reused, so no cursor passes a later item.
    id          TEXT NOT NULL UNIQUE,
    kind        TEXT NOT NULL CHECK (kind IN ('dataset', 'model')),
    owner       INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    name        TEXT,
    version     INTEGER NOT NULL,
    blob        TEXT REFERENCES blobs,
    created_at  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    tags        TEXT NOT NULL, -- JSON, sorted
    description TEXT NOT NULL,
    UNIQUE (owner, kind, name, version)
) STRICT;

CREATE INDEX items_by_owner ON items (owner, kind);
CREATE INDEX items_by_name ON items (owner, kind, coalesce(name, ''));
CREATE INDEX items_by_description ON items (owner, kind, substr(description, 1, 100));
CREATE INDEX items_by_tag ON items (owner, kind, coalesce(tags ->> 0, ''));
CREATE INDEX items_by_blob ON items (blob);

CREATE TABLE tags (
    tag  TEXT NOT NULL,
    item INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    PRIMARY KEY (item, tag)
) STRICT, WITHOUT ROWID;

CREATE INDEX tags_by_tag ON tags (tag);

CREATE TABLE shares (
    item       TEXT NOT NULL REFERENCES items (id) ON DELETE CASCADE,
    grantee    INTEGER NOT NULL, -- A user, or 0 for everyone.
    created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    PRIMARY KEY (item, grantee)
) STRICT, WITHOUT ROWID;

CREATE INDEX shares_by_grantee ON shares (grantee);

CREATE TABLE aliases (
    owner INTEGER NOT NULL,
    name  TEXT NOT NULL,
    alias TEXT NOT NULL,
    item  TEXT NOT NULL REFERENCES items (id) ON DELETE CASCADE,
    PRIMARY KEY (owner, name, alias)
) STRICT, WITHOUT ROWID;

CREATE INDEX aliases_by_item ON aliases (item);

CREATE TABLE datasets (
    id       TEXT PRIMARY KEY REFERENCES items (id) ON DELETE CASCADE,
    contents TEXT NOT NULL -- JSON
) STRICT;

-- The queue. A job outlives what it made, so `model` and `evaluation` are not foreign keys.
CREATE TABLE jobs (
    seq          INTEGER PRIMARY KEY,
    id           TEXT NOT NULL UNIQUE,
    owner        INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    model        TEXT NOT NULL,
    evaluation   TEXT,
    status       TEXT NOT NULL DEFAULT 'queued'
                 CHECK (status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')),
    memory       INTEGER NOT NULL,
    -- What an unfinished job still needs. The keys keep these from being deleted.
    dataset      TEXT REFERENCES items (id),
    test_dataset TEXT REFERENCES items (id),
    blob         TEXT REFERENCES blobs,
    progress     REAL NOT NULL DEFAULT 0,
    attempts     INTEGER NOT NULL DEFAULT 0,
    error        TEXT, -- JSON
    created_at   TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    started_at   TEXT,
    finished_at  TEXT,
    -- JSON; last, so that reading the rest need not pass them. `work` is emptied when the job ends.
    work         TEXT,
    curve        TEXT NOT NULL DEFAULT '[]'
) STRICT;

CREATE INDEX jobs_by_owner ON jobs (owner);
CREATE INDEX jobs_by_model ON jobs (model);
CREATE INDEX unfinished_jobs ON jobs (status, owner, memory) WHERE finished_at IS NULL;
CREATE INDEX jobs_by_dataset ON jobs (dataset) WHERE dataset IS NOT NULL;
CREATE INDEX jobs_by_test_dataset ON jobs (test_dataset) WHERE test_dataset IS NOT NULL;
CREATE INDEX jobs_by_blob ON jobs (blob) WHERE blob IS NOT NULL;

CREATE TABLE models (
    item          INTEGER PRIMARY KEY REFERENCES items ON DELETE CASCADE,
    job           TEXT NOT NULL,
    algorithm     TEXT NOT NULL,
    -- A model outlives its dataset, and that one's owner.
    dataset       TEXT NOT NULL,
    dataset_owner INTEGER NOT NULL,
    keeps_rows    INTEGER NOT NULL DEFAULT FALSE,
    record        TEXT NOT NULL -- JSON
) STRICT;

CREATE INDEX models_by_dataset ON models (dataset);
CREATE INDEX models_with_rows ON models (dataset, dataset_owner) WHERE keeps_rows;

-- The metrics that lists of models are filtered and sorted by.
CREATE TABLE scores (
    item   INTEGER NOT NULL REFERENCES items ON DELETE CASCADE,
    metric TEXT NOT NULL,
    owner  INTEGER NOT NULL,
    value  REAL NOT NULL,
    PRIMARY KEY (item, metric)
) STRICT, WITHOUT ROWID;

CREATE INDEX scores_by_value ON scores (owner, metric, value, item);

-- One of a model that was shared outlives that model.
CREATE TABLE evaluations (
    seq      INTEGER PRIMARY KEY,
    id       TEXT NOT NULL UNIQUE,
    owner    INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    model    TEXT NOT NULL,
    version  INTEGER NOT NULL,
    job      TEXT NOT NULL,
    dataset  TEXT,
    warnings TEXT NOT NULL, -- JSON
    metrics  TEXT -- JSON
) STRICT;

CREATE INDEX evaluations_by_model ON evaluations (owner, model);

CREATE TABLE idempotency_keys (
    owner       INTEGER NOT NULL REFERENCES users ON DELETE CASCADE,
    key         BLOB NOT NULL, -- SHA-256
    fingerprint BLOB NOT NULL, -- SHA-256 of the request
    made        TEXT NOT NULL,
    created_at  INTEGER NOT NULL DEFAULT (unixepoch()),
    PRIMARY KEY (owner, key)
) STRICT, WITHOUT ROWID;

CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

-- Outlives all that it speaks of.
CREATE TABLE audit (
    seq    INTEGER PRIMARY KEY,
    at     TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
    owner  INTEGER NOT NULL,
    user   TEXT NOT NULL,
    token  TEXT,
    action TEXT NOT NULL,
    target TEXT NOT NULL,
    name   TEXT,
    detail TEXT
) STRICT;

CREATE TRIGGER tag_new_item AFTER INSERT ON items BEGIN
    INSERT INTO tags SELECT value, new.seq FROM json_each(new.tags);
END;

CREATE TRIGGER tag_item AFTER UPDATE OF tags ON items BEGIN
    DELETE FROM tags WHERE item = new.seq;
    INSERT INTO tags SELECT value, new.seq FROM json_each(new.tags);
END;

CREATE TRIGGER release_item AFTER DELETE ON items BEGIN
    UPDATE blobs SET attached = FALSE WHERE id = old.blob;
END;

CREATE TRIGGER release_job AFTER UPDATE OF finished_at ON jobs BEGIN
    UPDATE blobs SET attached = FALSE WHERE id = old.blob;
END;

CREATE TRIGGER release_user AFTER DELETE ON users BEGIN
    DELETE FROM shares WHERE grantee = old.seq;
END;

CREATE TRIGGER count_new_blob AFTER INSERT ON blobs WHEN new.attached BEGIN
    UPDATE users SET storage = storage + new.bytes WHERE seq = new.owner;
END;

CREATE TRIGGER count_blob AFTER UPDATE OF attached ON blobs BEGIN
    UPDATE users SET storage = storage + (new.attached - old.attached) * new.bytes WHERE seq = new.owner;
END;

CREATE TRIGGER count_evaluation AFTER UPDATE OF metrics ON evaluations BEGIN
    UPDATE users SET storage = storage + octet_length(new.metrics) WHERE seq = new.owner;
END;

CREATE TRIGGER discount_evaluation AFTER DELETE ON evaluations WHEN old.metrics IS NOT NULL BEGIN
    UPDATE users SET storage = storage - octet_length(old.metrics) WHERE seq = old.owner;
END;
