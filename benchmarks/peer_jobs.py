"""The peers' side of speed.py. It runs in their own environment, and prints the seconds that its job took."""

import json
import os
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
os.environ["ANONYMIZED_TELEMETRY"] = "False"


def embedding(texts_file, vectors_file):
    import numpy
    from sentence_transformers import SentenceTransformer

    model, texts = SentenceTransformer(EMBEDDER), json.loads(Path(texts_file).read_text())
    model.encode(texts[:8])
    started = time.perf_counter()
    numpy.save(vectors_file, model.encode(texts, normalize_embeddings=True))
    return time.perf_counter() - started


def langchain(folder):
    """The tutorial's set-up. It indexes every tenth file, and the time after start-up is scaled by size."""
    started = time.perf_counter()
    from langchain_chroma import Chroma
    from langchain_huggingface import HuggingFaceEmbeddings
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    store = Chroma("benchmark", HuggingFaceEmbeddings(model_name=EMBEDDER))
    start_up = time.perf_counter() - started
    texts = [path.read_text("utf-8") for path in sorted(Path(folder).rglob("*")) if path.is_file()]
    store.add_documents(
        RecursiveCharacterTextSplitter(chunk_size=1000, chunk_overlap=200).create_documents(texts[::10])
    )
    return start_up + (time.perf_counter() - started - start_up) * sum(map(len, texts)) / sum(map(len, texts[::10]))


def pdf_text(path):
    from pypdf import PdfReader

    return sum(len(page.extract_text()) for page in PdfReader(path).pages)


def pdf(*paths):
    started = time.perf_counter()
    with ProcessPoolExecutor() as pool:
        list(pool.map(pdf_text, paths))
    return time.perf_counter() - started


if __name__ == "__main__":
    print({"embedding": embedding, "langchain": langchain, "pdf": pdf}[sys.argv[1]](*sys.argv[2:]))
