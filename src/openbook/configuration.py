"""The settings, and their one precedence: argument or flag, environment, project file, personal file, default."""

import difflib
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from openbook.errors import UsageError
from openbook.settings import DEFAULT_RERANKER, DEFAULT_VERIFIER, INDEX_FOLDER

PROJECT_FILE = "openbook.toml"
# A project's file may have come with a cloned folder, so it cannot name a model, a server or a database.
_PROJECT_MAY_SET = ("window", "instructions", "strict", "rewrite", "log")
_OTHER_VARIABLES = ("OPENBOOK_CACHE", "OPENBOOK_CORES", "OPENBOOK_STATE", "OPENBOOK_SETTINGS", "OPENBOOK_API_KEY")
_TRUTHS = {"1": True, "true": True, "yes": True, "on": True, "0": False, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class Settings:
    index: str = ""
    replica: str = ""
    reranker: str = DEFAULT_RERANKER
    verifier: str = DEFAULT_VERIFIER
    llm: str = ""
    window: int = 0
    instructions: str = ""
    strict: bool = False
    rewrite: str = ""
    log: bool = True


_DEFAULTS = asdict(Settings())


def load_settings(**given: Any) -> Settings:
    """What is given as None is looked up."""
    project = _nearest(PROJECT_FILE)
    shared = _from_file(project)
    if personal := sorted(shared.keys() - set(_PROJECT_MAY_SET)):
        raise UsageError(f"{project} sets {personal[0]}, which only you may choose. Move it to {personal_file()}.")
    chosen = {name: value for name, value in given.items() if value is not None}
    return Settings(**_from_file(personal_file()) | shared | _from_environment() | chosen)


def personal_file() -> Path:
    import platformdirs

    return Path(os.environ.get("OPENBOOK_SETTINGS") or platformdirs.user_config_path("openbook") / "settings.toml")


def find_index() -> str:
    """The one that the settings name, or the nearest .openbook from here upward, or where a new one belongs."""
    return load_settings().index or str(_nearest(INDEX_FOLDER))


def suggestion(name: str, known: Iterable[str], likeness: float = 0.6) -> str:
    return "".join(f" Did you mean {guess}?" for guess in difflib.get_close_matches(name, list(known), 1, likeness))


def _nearest(name: str) -> Path:
    here = Path.cwd()
    return next((folder / name for folder in (here, *here.parents) if (folder / name).exists()), here / name)


def _from_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        return {}
    import tomllib

    try:
        found = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UsageError(f"The settings in {path} cannot be read as TOML in UTF-8: {error}.") from error
    if unknown := sorted(found.keys() - _DEFAULTS.keys()):
        hint = suggestion(unknown[0].lower(), _DEFAULTS) or f" The settings are: {', '.join(_DEFAULTS)}."
        raise UsageError(f"{path} sets {unknown[0]}, which is no setting.{hint}")
    return {name: _typed(name, value, f"{name} in {path}") for name, value in found.items()}


def _from_environment() -> dict[str, Any]:
    variables = {f"OPENBOOK_{name.upper()}": name for name in _DEFAULTS}
    known = [*variables, *_OTHER_VARIABLES]
    for variable in os.environ:
        # Only a near miss is refused: Kubernetes, for one, sets variables of its own with a service's name.
        if variable.startswith("OPENBOOK_") and variable not in known:
            ending, endings = variable.removeprefix("OPENBOOK_"), [name.removeprefix("OPENBOOK_") for name in known]
            if guesses := difflib.get_close_matches(ending.upper(), endings, 1, 0.65):
                raise UsageError(f"The variable {variable} is no setting. Did you mean OPENBOOK_{guesses[0]}?")
    if not (cores := os.environ.get("OPENBOOK_CORES") or "0").isdecimal():
        raise UsageError(f"OPENBOOK_CORES must be a whole number, not {cores!r}.")
    return {name: _typed(name, os.environ[key], key) for key, name in variables.items() if os.environ.get(key)}


def _typed(name: str, value: object, origin: str) -> object:
    kind, text = type(_DEFAULTS[name]), str(value).strip()
    if kind is bool and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    if kind is int and text.isdecimal():
        return int(text)
    if kind is str and isinstance(value, str):
        return value
    wanted = "true or false" if kind is bool else "a whole number" if kind is int else "text"
    raise UsageError(f"{origin} must be {wanted}, not {value!r}.")
