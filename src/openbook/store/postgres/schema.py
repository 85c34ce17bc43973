"""The tables of one index, and the numbered migrations that lead to them."""

import hashlib
import struct
from functools import lru_cache

import numpy as np

_FIRST = """
CREATE TABLE meta (key text PRIMARY KEY, value text);
INSERT INTO meta VALUES ('generation', '0');

CREATE TABLE sources (location text PRIMARY KEY, withheld boolean NOT NULL, record text NOT NULL);
CREATE TABLE rules (
    path text NOT NULL, principals text NOT NULL, inherited boolean NOT NULL, PRIMARY KEY (path, principals, inherited)
);
CREATE TABLE removed_locks (digest text PRIMARY KEY, locks text NOT NULL);

CREATE TABLE documents (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    source text,
    version text,
    recipe text NOT NULL,
    digest text NOT NULL,
    language text NOT NULL,
    passages integer NOT NULL,
    terms integer NOT NULL DEFAULT 0,
    locks text,
    problem text,
    path_words text NOT NULL,
    record text NOT NULL
);
CREATE INDEX ON documents (source, recipe);
CREATE INDEX ON documents (digest);
CREATE INDEX ON documents (name) WHERE problem IS NOT NULL;
CREATE TABLE originals (document bigint PRIMARY KEY, data bytea NOT NULL, is_text boolean NOT NULL);
CREATE TABLE facts (
    document bigint NOT NULL, key text COLLATE "C" NOT NULL, value text NOT NULL, number float8, moment float8
);
CREATE INDEX ON facts (document);
CREATE INDEX ON facts (key);
CREATE INDEX ON facts USING hash (value);

CREATE TABLE passages (
    id bigint PRIMARY KEY,
    document bigint NOT NULL,
    position integer NOT NULL,
    text_id bigint NOT NULL,
    vector_key bytea NOT NULL,
    text text NOT NULL,
    record text NOT NULL
);
CREATE INDEX ON passages (document, position);
CREATE INDEX ON passages (text_id);
CREATE INDEX ON passages (vector_key) INCLUDE (document);

-- A row belongs to one document, so writers never meet in one, and a term is read from the index alone.
CREATE TABLE postings (term bigint NOT NULL, document bigint NOT NULL, entries bytea NOT NULL);
CREATE INDEX ON postings (term, document) INCLUDE (entries);
CREATE INDEX ON postings (document);

-- Apart from the passages, so that an edit leaves the unchanged ones where they are in the HNSW graph.
CREATE TABLE vectors (key bytea PRIMARY KEY, embedding halfvec);
CREATE INDEX ON vectors (key) WHERE embedding IS NULL;
CREATE TABLE released_vectors (key bytea NOT NULL);

CREATE TABLE entries (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL, key text NOT NULL, owner text NOT NULL, record text NOT NULL,
    UNIQUE (kind, key)
);
CREATE INDEX ON entries (kind, id);
"""

_SECOND = r"""
CREATE TABLE folders (identity text PRIMARY KEY, name text NOT NULL);
CREATE TABLE imprints (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" UNIQUE,
    place text NOT NULL DEFAULT '',
    digest text NOT NULL,
    version text,
    locks text NOT NULL,
    first bigint NOT NULL DEFAULT 0,
    last bigint NOT NULL DEFAULT 0,
    hashes bytea,
    former bytea NOT NULL DEFAULT ''
);
CREATE INDEX ON imprints (name) WHERE hashes IS NULL AND name IS NOT NULL;
INSERT INTO imprints (name, digest, version, locks)
    SELECT name, digest, version, locks FROM documents WHERE locks IS NOT NULL AND source IS NOT NULL;
INSERT INTO imprints (digest, locks)
    SELECT digest, locks FROM removed_locks WHERE EXISTS (SELECT 1 FROM rules WHERE strpos(locks, principals) > 0);
DROP TABLE removed_locks;

ALTER TABLE rules ADD COLUMN origin text NOT NULL DEFAULT '', ADD COLUMN is_exact boolean NOT NULL DEFAULT false;
UPDATE rules SET is_exact = true WHERE inherited AND path IN (SELECT name FROM documents);
INSERT INTO rules SELECT json_array_elements_text(record::json -> 'excluded'), '["\u0001excluded"]', false, '', true
    FROM sources ON CONFLICT DO NOTHING;
UPDATE sources SET record = (record::jsonb - 'excluded')::text;
-- An uploader always allows their own token, so a list without it is the owner's.
INSERT INTO rules SELECT name, (record::json -> 'allow')::text, false, '', true FROM documents
    WHERE source IS NULL AND name ~ '^uploads/.+/' AND json_typeof(record::json -> 'allow') = 'array'
    AND strpos(locks, '"token:' || split_part(name, '/', 2) || '"') = 0 ON CONFLICT DO NOTHING;
"""

MIGRATIONS = (_FIRST, _SECOND)
"""The n-th takes an index from format n - 1 to n. A released one is never edited."""
FORMAT = len(MIGRATIONS)

POSITION_BITS = 24
"""A passage's id is its document's, followed by its position in so many bits."""
POSTING = np.dtype([("passage", "<i8"), ("document_length", "<u4"), ("length", "<u2"), ("count", "<u2")])
pack_posting = struct.Struct("<qIHH").pack
POSTINGS_IN_ROW = 128  # More would not fit a B-tree's entry.
MOST_INDEXED_DIMENSIONS = 4000


@lru_cache(200_000)
def number_of(text: str) -> int:
    """Terms and locks go by a hash of their names."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def vector_text(vector: np.ndarray) -> str:
    """Of unit length, so that the inner product is the cosine."""
    unit = vector / max(float(np.linalg.norm(vector)), 1e-30)
    return f"[{('%.5f,' * len(unit) % tuple(unit.tolist()))[:-1]}]"
