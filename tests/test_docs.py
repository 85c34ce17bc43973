import re
import shutil

import pytest
from helpers import EXAMPLES, ROOT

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
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / path if path else page).read_text())
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
