"""The peers' side of compare.py and speed.py. It runs in their own environment, and prints its result as JSON."""

import json
import os
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path

EMBEDDER, RERANKER = "sentence-transformers/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
os.environ |= {"ANONYMIZED_TELEMETRY": "False", "HAYSTACK_TELEMETRY_ENABLED": "False"}


def chroma(work):
    from langchain_chroma import Chroma
    from langchain_huggingface import HuggingFaceEmbeddings

    return Chroma("benchmark", HuggingFaceEmbeddings(model_name=EMBEDDER), persist_directory=str(work))


def langchain(texts, work):
    """Its tutorial: pieces of 1,000 characters that overlap by 200, as vectors in Chroma."""
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    store, pieces = (
        chroma(work),
        RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=200).create_documents(texts),
    )
    while batch := pieces[:4000]:  # Chroma limits a batch.
        store.add_documents(batch)
        del pieces[:4000]
    return lambda query: store.similarity_search(query, 10)


def llamaindex(texts, _):
    """Its defaults. Its pieces are four times the embedder's window, so most of their text is never embedded."""
    from llama_index.core import Document, VectorStoreIndex
    from llama_index.embeddings.huggingface import HuggingFaceEmbedding

    index = VectorStoreIndex.from_documents(
        [Document(text=text) for text in texts], embed_model=HuggingFaceEmbedding(EMBEDDER)
    )
    return index.as_retriever(similarity_top_k=10).retrieve


def haystack(texts, _):
    """As an expert would: pieces of 150 words, 50 hits each by BM25 and by vector, fused by rank, and 20 reranked."""
    from dataclasses import replace

    from haystack import Document
    from haystack.components import joiners, preprocessors
    from haystack.document_stores.in_memory import InMemoryDocumentStore
    from sentence_transformers import CrossEncoder, SentenceTransformer

    bi_encoder, cross_encoder, store = SentenceTransformer(EMBEDDER), CrossEncoder(RERANKER), InMemoryDocumentStore()
    cut = preprocessors.DocumentSplitter("word", 150).run([Document(content=text) for text in dict.fromkeys(texts)])
    rows = bi_encoder.encode([piece.content for piece in cut["documents"]]).tolist()
    store.write_documents([replace(piece, embedding=row) for piece, row in zip(cut["documents"], rows, strict=True)])
    fuse = joiners.DocumentJoiner("reciprocal_rank_fusion", top_k=20).run

    def search(query):
        by_vector = store.embedding_retrieval(bi_encoder.encode(query).tolist(), top_k=50)
        best = fuse([store.bm25_retrieval(query, top_k=50), by_vector])["documents"]
        return cross_encoder.rank(query, [piece.content for piece in best], top_k=10)

    return search


def index_and_search(system, folder, work, questions_file):
    """Indexing counts from the first import, as it does for a user."""
    started = time.perf_counter()
    texts = [path.read_text("utf-8", "replace") for path in sorted(Path(folder).rglob("*")) if path.is_file()]
    search = {"langchain": langchain, "llamaindex": llamaindex, "haystack": haystack}[system](texts, work)
    marks = [time.perf_counter()]
    for question in json.loads(Path(questions_file).read_text()):
        search(question)
        marks.append(time.perf_counter())
    return {"index": marks[0] - started, "search": statistics.median([b - a for a, b in pairwise(marks)] or [0])}


def reopen(work, question):
    return len(chroma(work).similarity_search(question, 10))


def embedding(texts_file, vectors_file):
    import numpy
    from sentence_transformers import SentenceTransformer

    model, texts = SentenceTransformer(EMBEDDER), json.loads(Path(texts_file).read_text())
    model.encode(texts[:8])
    started = time.perf_counter()
    numpy.save(vectors_file, model.encode(texts, normalize_embeddings=True))
    return time.perf_counter() - started


def pdf_text(path):
    from pypdf import PdfReader

    return sum(len(page.extract_text()) for page in PdfReader(path).pages)


def pdf(*paths):
    started = time.perf_counter()
    with ProcessPoolExecutor() as pool:
        list(pool.map(pdf_text, paths))
    return time.perf_counter() - started


if __name__ == "__main__":
    print(
        json.dumps(
            {job.__name__: job for job in (index_and_search, reopen, embedding, pdf)}[sys.argv[1]](*sys.argv[2:])
        )
    )
