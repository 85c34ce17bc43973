import re
import shlex
import shutil

import plot
import pytest
from helpers import EXAMPLES, ROOT

from openbook.cli import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PROGRAMS = [(page.name, code) for page in PAGES for code in re.findall(r"(?s)```python\n(.*?)```", page.read_text())]


@pytest.mark.parametrize("code", [code for _, code in PROGRAMS], ids=[name for name, _ in PROGRAMS])
def test_the_python_examples_run(models, tmp_path, code):
    shutil.copytree(EXAMPLES, tmp_path / "examples" / "handbook")
    exec(code, found := {})
    assert found["book"].location.startswith(str(tmp_path))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / path if path else page).read_text(errors="replace"))
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_commands_of_getting_started_run(run, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples" / "handbook")
    lines = re.findall(
        r"(?m)^openbook (.*)", "".join(re.findall(r"(?s)```sh.*?```", (ROOT / "docs" / "start.md").read_text()))
    )
    assert len(lines) > 5 and [run(*shlex.split(line)).exit_code for line in lines] == [0] * len(lines)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_that_is_shown_exists(page):
    for name, rest in re.findall(
        r"(?m)(?:^|`)openbook ([a-z]+)([^`#\n]*)(?=`| +#|$)",
        "".join(re.findall(r"(?s)```sh\n.*?```|`[^`\n]+`", page.read_text())),
    ):
        command = main.commands[name]
        known = {
            flag
            for each in [command, *getattr(command, "commands", {}).values()]
            for option in each.params
            for flag in option.opts
        }
        assert set(re.findall(r" (--[a-z-]+)", rest)) <= known


def test_the_plot_shows_the_table():
    assert (ROOT / "docs" / "speed.svg").read_text("utf-8") == plot.drawn()
