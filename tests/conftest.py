import os
import shutil
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from uuid import uuid4

import pytest
from click.testing import CliRunner
from databases import PASSWORD, running_postgres
from helpers import EXAMPLES, lacking, running_server
from hypothesis import HealthCheck, settings

import openbook
from openbook import settings as defaults
from openbook.cli import main
from openbook.models.cache import prepare

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def converted_models():
    """The real default models. They are downloaded once, into the user's own cache."""
    try:
        prepare(defaults.DEFAULT_EMBEDDER, "embedder")
        prepare(defaults.DEFAULT_RERANKER, "reranker")
        prepare(defaults.DEFAULT_GENERATOR, "generator")
        prepare(defaults.DEFAULT_VERIFIER, "verifier")
    except openbook.ModelError as error:
        lacking(str(error))
    return defaults.cache_folder() / "models"


@pytest.fixture(scope="session")
def models(converted_models, tmp_path_factory):
    """A cache of the tests' own, so that they leave no private index in the user's."""
    cache = tmp_path_factory.mktemp("cache")
    (cache / "models").symlink_to(converted_models)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENBOOK_CACHE", str(cache))
        yield cache


@pytest.fixture(autouse=True)
def away_from_real_indexes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith("OPENBOOK_") and name != "OPENBOOK_CACHE"]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)  # A book's location does not hold it.
    monkeypatch.setenv("OPENBOOK_STATE", str(tmp_path / ".state"))
    monkeypatch.setenv("OPENBOOK_SETTINGS", str(tmp_path / ".settings.toml"))


@pytest.fixture
def docs(tmp_path) -> Path:
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


@pytest.fixture
def run(models):
    """Runs the command in this process."""
    return lambda *words, **options: CliRunner().invoke(
        main, [str(word) for word in words], catch_exceptions=False, **options
    )


@pytest.fixture
def serve(models):
    """Serves a book from a thread of this process, and gives the address."""
    with ExitStack() as stack:
        yield lambda book, **options: stack.enter_context(running_server(book, **options))


def pytest_generate_tests(metafunc):
    """The modules that set ON_BOTH_STORES are the contract that every store must meet."""
    is_contract = getattr(metafunc.module, "ON_BOTH_STORES", False) and "store_kind" in metafunc.fixturenames
    if is_contract and not metafunc.definition.get_closest_marker("embedded_only"):
        metafunc.parametrize("store_kind", ["embedded", "postgres"])


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def store_kind():
    return "embedded"


@pytest.fixture
def new_index(store_kind, request, tmp_path):
    """Gives the location of an index that does not exist yet."""
    if store_kind == "postgres":
        return lambda: f"{request.getfixturevalue('postgres').address}?index={uuid4().hex}"
    names = (f"index{number or ''}" for number in count())
    return lambda: str(tmp_path / next(names))


@pytest.fixture
def book(models, new_index):
    with openbook.open(new_index()) as opened:
        yield opened


@pytest.fixture(scope="session")
def handbook(models, tmp_path_factory):
    """The example folder, indexed. Tests must not change it."""
    folder = tmp_path_factory.mktemp("handbook")
    with openbook.open(folder / "index") as opened:
        opened.add(shutil.copytree(EXAMPLES, folder / "handbook"))
        yield opened
