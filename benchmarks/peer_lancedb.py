"""LanceDB's side of scale.py, with its full-text, vector and scalar indexes. It runs in the peers' environment.

For each filter it takes the quickest of several settings whose vector recall@10 is 0.95 or more.
"""

import itertools
import json
import statistics
import sys
from pathlib import Path

import generated
import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, Bitmap, IvfSq
from measuring import timed

SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "text": pa.string(),
        "half": pa.int32(),
        "team": pa.int32(),
        "vector": pa.list_(pa.float32(), generated.DIMENSIONS),
    }
)
SETTINGS = [
    (probes, refining) for probes in (10, 20, 40, 60, 80, 110, 160, 240, 320, 500, 700, 1000) for refining in (None, 3)
]


def batches(passages):
    documents, start = generated.documents(passages), 0
    while group := list(itertools.islice(documents, 1000)):
        texts = [text for found, _, _ in group for text in found]
        labels = [
            np.repeat([metadata[key] for *_, metadata in group], generated.PASSAGES_IN_DOCUMENT)
            for key in ("half", "team")
        ]
        vectors = pa.FixedSizeListArray.from_arrays(
            np.concatenate([found for _, found, _ in group]).ravel(), generated.DIMENSIONS
        )
        yield pa.record_batch([np.arange(start, start := start + len(texts)), texts, *labels, vectors], schema=SCHEMA)


def opened(passages, work):
    db, done = lancedb.connect(work / "lancedb"), work / "lancedb" / "done"
    if not done.exists():
        table = db.create_table("passages", batches(passages), schema=SCHEMA, mode="overwrite")
        table.create_index("text", config=FTS())
        table.create_index(
            "vector",
            config=IvfSq(distance_type="dot", num_partitions=int(passages**0.5), sample_rate=64, max_iterations=15),
        )
        for column in ("half", "team"):
            table.create_index(column, config=Bitmap())
        done.touch()
    return db.open_table("passages")


def measured(table, asked, nearest, condition):
    def finish(query, probes, refining):
        query = query.distance_type("dot").nprobes(probes).select(["id", "text"]).limit(10)
        query = query.refine_factor(refining) if refining else query
        return (query.where(f"{condition[0]} = {condition[1]}", prefilter=True) if condition else query).to_arrow()

    for setting in SETTINGS:
        found = (set(finish(table.search(vector), *setting)["id"].to_pylist()) for _, vector in asked)
        if (
            recall := statistics.fmean(len(ids & set(true)) / 10 for ids, true in zip(found, nearest, strict=True))
        ) >= 0.95:
            break

    def hybrid(text, vector):
        return timed(lambda: finish(table.search(query_type="hybrid").vector(vector).text(text), *setting))

    medians = [statistics.median(hybrid(*query) for query in asked) for _ in range(2)]  # The first fills its caches.
    return {"ms": round(1000 * min(medians), 1), "recall": round(recall, 3), "probes and refining": setting}


if __name__ == "__main__":
    passages, work = int(sys.argv[1]), Path(sys.argv[2])
    table, asked, truth = (
        opened(passages, work),
        list(generated.queries(passages)),
        json.loads((work / "nearest.json").read_text()),
    )
    print(
        json.dumps(
            {name: measured(table, asked, truth[name], condition) for name, condition in generated.FILTERS.items()}
        )
    )
