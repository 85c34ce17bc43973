"""The tables, and the numbered migrations that lead to them."""

APPLICATION_ID = 0x6F626F6B  # "obok"

_FIRST = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
INSERT INTO meta VALUES ('generation', 0);

CREATE TABLE sources (location TEXT PRIMARY KEY, withheld INTEGER NOT NULL, record TEXT NOT NULL);
CREATE TABLE rules (
    path TEXT NOT NULL, principals TEXT NOT NULL, inherited INTEGER NOT NULL, PRIMARY KEY (path, principals, inherited)
) WITHOUT ROWID;
CREATE TABLE removed_locks (digest TEXT PRIMARY KEY, locks TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE documents (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    source TEXT,
    version TEXT,
    recipe TEXT NOT NULL,
    digest TEXT NOT NULL,
    language TEXT NOT NULL,
    passages INTEGER NOT NULL,
    locks TEXT,
    problem TEXT,
    path_words TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX documents_by_digest ON documents (digest);
CREATE INDEX documents_by_language ON documents (language, passages);
CREATE INDEX documents_with_problems ON documents (name) WHERE problem IS NOT NULL;
CREATE TABLE originals (document INTEGER PRIMARY KEY, text TEXT NOT NULL);
CREATE TABLE facts (
    document INTEGER NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL, number REAL, moment REAL,
    PRIMARY KEY (document, key, value)
) WITHOUT ROWID;
CREATE INDEX facts_by_value ON facts (key, value, number, moment);

-- A passage's id is its row in the arrays below. Ids are used again, so that the arrays stay dense.
CREATE TABLE passages (
    id INTEGER PRIMARY KEY,
    document INTEGER NOT NULL,
    position INTEGER NOT NULL,
    vector_key BLOB NOT NULL,
    text TEXT NOT NULL,
    record TEXT NOT NULL
);
CREATE INDEX passages_in_order ON passages (document, position);
CREATE INDEX passages_by_vector_key ON passages (vector_key);
CREATE TABLE free_ids (id INTEGER PRIMARY KEY);
CREATE TABLE without_vector (id INTEGER PRIMARY KEY);
-- The vectors of removed passages wait here until the sync ends, in case their text turns up elsewhere.
CREATE TABLE spare_vectors (vector_key BLOB PRIMARY KEY, scale REAL NOT NULL, vector BLOB NOT NULL);
"""

_SECOND = r"""
CREATE TABLE folders (identity TEXT PRIMARY KEY, name TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE imprints (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT UNIQUE,
    place TEXT NOT NULL DEFAULT '',
    digest TEXT NOT NULL,
    version TEXT,
    locks TEXT NOT NULL,
    first INTEGER NOT NULL DEFAULT 0,
    last INTEGER NOT NULL DEFAULT 0,
    hashes BLOB,
    former BLOB NOT NULL DEFAULT x''
);
CREATE INDEX imprints_without_hashes ON imprints (name) WHERE hashes IS NULL AND name IS NOT NULL;
INSERT INTO imprints (name, digest, version, locks)
    SELECT name, digest, version, locks FROM documents WHERE locks IS NOT NULL AND source IS NOT NULL;
INSERT INTO imprints (digest, locks)
    SELECT digest, locks FROM removed_locks WHERE EXISTS (SELECT 1 FROM rules WHERE instr(locks, principals));
DROP TABLE removed_locks;

ALTER TABLE rules ADD COLUMN origin TEXT NOT NULL DEFAULT '';
ALTER TABLE rules ADD COLUMN is_exact INTEGER NOT NULL DEFAULT 0;
UPDATE rules SET is_exact = 1 WHERE inherited AND path IN (SELECT name FROM documents);
INSERT OR IGNORE INTO rules SELECT value, '["\u0001excluded"]', 0, '', 1 FROM sources, json_each(record, '$.excluded');
UPDATE sources SET record = json_remove(record, '$.excluded');
-- An uploader always allows their own token, so a list without it is the owner's.
INSERT OR IGNORE INTO rules SELECT name, json_extract(record, '$.allow'), 0, '', 1 FROM documents
    WHERE source IS NULL AND name GLOB 'uploads/*/*' AND json_type(record, '$.allow') = 'array'
    AND NOT instr(locks, '"token:' || substr(name, 9, instr(substr(name, 9), '/') - 1) || '"');
"""

DERIVED = {
    "roster_slabs": "(id INTEGER PRIMARY KEY, generation INTEGER NOT NULL, data BLOB NOT NULL)",
    "vector_slabs": "(id INTEGER PRIMARY KEY, generation INTEGER NOT NULL, data BLOB NOT NULL)",
    # With a rowid, so that a lookup does not read the long rows that it passes.
    "postings": "(segment INTEGER NOT NULL, term TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (segment, term))",
}
"""These can be made from the other tables, and are whenever they are missing or damaged."""

BY_SOURCE = "CREATE INDEX IF NOT EXISTS documents_by_source ON documents (source, recipe)"
"""It only saves time, so it is no part of the format."""

MIGRATIONS = (_FIRST, _SECOND)
"""The n-th takes an index from format n - 1 to n. A released one is never edited."""
FORMAT = len(MIGRATIONS)
