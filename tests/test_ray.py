import shutil
import subprocess
import sys

import pytest
from clusters import running_cluster
from helpers import EXAMPLES, contents, eventually, free_port, prose, write

import openbook

ON_BOTH_STORES = True


@pytest.fixture(scope="module")
def cluster(models):
    with running_cluster(1, 1) as started:
        yield started


@pytest.fixture
def library(docs):
    shutil.copytree(EXAMPLES, docs / "handbook")
    return write(docs, {f"{n}.md": prose(n, 8) for n in range(50)} | {"broken.pdf": b"%PDF junk"})


def assert_equals_a_local_one(book, library, location):
    with openbook.open(location) as local:
        local.add(library)
        assert contents(book) == contents(local) and not book.status().without_vector
        assert book.search("a silver river", 200, rerank=False) == local.search("a silver river", 200, rerank=False)


def test_an_index_built_on_ray_equals_a_local_one_and_is_incremental(cluster, book, library, new_index):
    assert book.add(library, ray=cluster.address).embedded > 100
    assert_equals_a_local_one(book, library, new_index())
    write(library, {"new.md": "One more."})
    report = book.sync(ray=cluster.address)
    assert (len(report.added), report.updated, report.embedded) == (1, (), 1)


@pytest.mark.embedded_only
def test_a_driver_that_is_killed_loses_nothing(cluster, book, library, new_index):
    with subprocess.Popen(
        [sys.executable, "-m", "openbook", "add", library, "--ray", cluster.address, "--index", book.location]
    ) as driver:
        eventually(lambda: (status := book.status()).without_vector < status.passages)
        driver.kill()
    left = book.status().without_vector
    assert 0 < book.sync(ray=cluster.address).embedded == left
    assert_equals_a_local_one(book, library, new_index())


@pytest.mark.embedded_only
def test_a_node_that_is_killed_midway_loses_nothing(cluster, library, new_index):
    def kill_a_node(progress):
        if progress.task == "embedding" and progress.done and cluster.worker_nodes:
            assert progress.done < progress.total / 2
            cluster.remove_node(*cluster.worker_nodes, allow_graceful=False)

    with openbook.open(new_index(), progress=kill_a_node) as book:
        report = book.add(library, ray=cluster.address)
        assert not cluster.worker_nodes and report.embedded == book.status().passages
        assert_equals_a_local_one(book, library, new_index())


def test_a_cluster_that_is_not_there_is_one_line(cluster, run, docs):
    result = run("add", write(docs, {"a.md": "A."}), "--ray", f"127.0.0.1:{free_port()}")
    assert result.exit_code == 1 and "ray start --head" in result.stderr and result.stderr.count("\n") == 1
