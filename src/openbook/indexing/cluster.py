"""Reads and embeds on a Ray cluster. The driver alone reads the sources and writes the index."""

import logging
import os
import socket
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

import numpy as np

from openbook.chunking import Chunker
from openbook.errors import ModelError, OpenbookError, UsageError
from openbook.indexing.preparing import Prepared, Preparer
from openbook.indexing.workers import ReadingPool
from openbook.models import Vectors
from openbook.models.local import LocalEmbedder
from openbook.readers import FormatReader
from openbook.settings import import_extra

_SLICE, _GPU_SLICE = 8, 256  # passages


class Worker:
    """It runs on a node, for one core or one GPU, and loads its model once."""

    def __init__(self, embedder: str, chunker: Chunker, made_by: tuple[str, str], has_gpu: bool) -> None:
        os.environ |= {"OPENBOOK_CORES": "1"} | ({} if has_gpu else {"CUDA_VISIBLE_DEVICES": "-1"})
        self._preparer, self._made_by = Preparer(FormatReader(), chunker, LocalEmbedder(embedder)), made_by
        self._pool = ReadingPool(self._preparer, 0)

    def check(self) -> None:
        if (version("openbook"), self._preparer.recipe) != self._made_by:
            raise ModelError(
                f"The Ray node {socket.gethostname()} has another version of openbook, or of the embedder."
            )

    def prepare(self, name: str, data: bytes) -> Prepared:
        return self._pool.submit(name, data).result()

    def embed(self, texts: list[str]) -> Vectors:
        return self._preparer.embedder.embed_passages(texts)


class Cluster:
    def __init__(self, ray: Any, preparer: Preparer, stack: ExitStack) -> None:
        from openbook.indexing.actors import ActorPool

        def pool(size: int, **resources: float) -> ActorPool:
            arguments = (
                preparer.embedder.name,
                preparer.chunker,
                (version("openbook"), preparer.recipe),
                "num_gpus" in resources,
            )
            stack.callback((made := ActorPool(ray.remote(**resources)(Worker), arguments, size)).close)
            return made

        cores, gpus = (int(ray.cluster_resources().get(name, 0)) for name in ("CPU", "GPU"))
        self.embedder_name, self.size = preparer.embedder.name, max(cores, 1)
        self._readers = pool(self.size, num_cpus=1)
        self._embedders, self._slice = (
            (pool(gpus, num_cpus=0, num_gpus=1), _GPU_SLICE) if gpus else (self._readers, _SLICE)
        )

    def submit(self, name: str, data: bytes) -> Future[Prepared]:
        return self._readers.submit("prepare", name, data)

    def embed(self, texts: Sequence[str]) -> Vectors:
        # The longest go first, so that no worker is left alone with a slow slice at the end.
        order = sorted(range(len(texts)), key=lambda at: -len(texts[at]))
        slices = (
            [texts[at] for at in order[start : start + self._slice]] for start in range(0, len(order), self._slice)
        )
        parts = [self._embedders.submit("embed", part) for part in slices]
        return np.concatenate([part.result() for part in parts])[np.argsort(order)]

    def close(self) -> None:
        """The reading is done, but its workers go on to embed."""


class ClusterEmbedder(LocalEmbedder):
    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster.embedder_name)
        self._cluster = cluster

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        return self._cluster.embed(texts)


@contextmanager
def joined(address: str, preparer: Preparer) -> Iterator[Cluster]:
    """A program that has connected to Ray itself stays connected."""
    if not preparer.is_portable:
        raise UsageError("Ray runs the built-in reader and chunker, and a local embedder that needs no extra.")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    ray = import_extra("ray", "ray", "Indexing on Ray")
    with ExitStack() as stack:
        if not ray.is_initialized():
            host, _, port = address.rpartition("//")[2].rpartition(":")
            try:
                if port.isdecimal():  # Ray itself would go on trying for many minutes.
                    socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
                ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
            except (OSError, ValueError, RuntimeError, OverflowError) as error:
                cause = str(error).strip().partition("\n")[0].rstrip(".")
                raise OpenbookError(
                    f"Cannot join Ray at {address}: {cause}. Start it with: ray start --head"
                ) from error
            stack.callback(ray.shutdown)
        yield Cluster(ray, preparer, stack)
