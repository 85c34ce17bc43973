"""A generated corpus of any size, the same for every store. It needs only NumPy, so the peers can import it too.

Words follow Zipf's law, and each document repeats some of its own. Vectors gather around topics in a space of 48
dimensions, which is spread over 384 and blurred, as real embeddings are.
"""

import itertools

import numpy as np

PASSAGES_IN_DOCUMENT, WORDS_IN_PASSAGE, DIMENSIONS, TEAMS = 20, 40, 384, 100
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprtvz" for vowel in "aou"]
VOCABULARY = np.array(["".join(parts) for parts in itertools.product(_SYLLABLES, repeat=3)][:50_000])
_ZIPF = np.cumsum(1 / np.arange(10, len(VOCABULARY) + 10))
_fixed = np.random.default_rng(0)
_TOPICS, _SPREAD = _fixed.normal(size=(2000, 48)), _fixed.normal(size=(48, DIMENSIONS)).astype(np.float32) / 48**0.5
FILTERS = {"unfiltered": None, "half": ("half", 0), "a hundredth": ("team", 7)}


def _unit(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


def document(number):
    """Its passages' texts, their vectors, and its metadata."""
    chance, shape = np.random.default_rng(number), (PASSAGES_IN_DOCUMENT, WORDS_IN_PASSAGE)
    words = np.searchsorted(_ZIPF, chance.random(shape) * _ZIPF[-1])
    words = np.where(chance.random(shape) < 0.3, chance.choice(words[0], shape), words)
    latent = _TOPICS[number % len(_TOPICS)] + 0.6 * chance.normal(size=48) + 0.6 * chance.normal(size=(shape[0], 48))
    vectors = latent.astype(np.float32) @ _SPREAD + 0.4 * chance.standard_normal((shape[0], DIMENSIONS), np.float32)
    metadata = {"half": int(chance.integers(2)), "team": int(chance.integers(TEAMS))}
    return [" ".join(row) for row in VOCABULARY[words].tolist()], _unit(vectors), metadata


def documents(passages):
    return map(document, range(passages // PASSAGES_IN_DOCUMENT))


def queries(passages, count=60):
    """Five words of some passage, and a vector near its own."""
    chance = np.random.default_rng(1)
    for number in chance.integers(passages // PASSAGES_IN_DOCUMENT, size=count):
        texts, vectors, _ = document(int(number))
        drift = _unit(chance.normal(size=48) @ _SPREAD)
        yield " ".join(chance.choice(texts[0].split(), 5, replace=False)), _unit(vectors[0] + 0.8 * drift)


def exact_nearest(passages, asked):
    """For each filter and query: the numbers of the ten nearest passages."""
    matrix = np.array([vector for _, vector in asked]).T
    scored = [(vectors @ matrix, metadata) for _, vectors, metadata in documents(passages)]
    scores = np.concatenate([found for found, _ in scored])
    nearest = {}
    for name, condition in FILTERS.items():
        is_in = np.repeat(
            [not condition or metadata[condition[0]] == condition[1] for _, metadata in scored], PASSAGES_IN_DOCUMENT
        )
        nearest[name] = [np.argpartition(np.where(is_in, -column, 9), 10)[:10].tolist() for column in scores.T]
    return nearest
