"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest
from oracle import run_python

from onnxsplit._core import error_codes

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
EXAMPLES = {path: re.findall(r"(?ms)^```python\n(.*?)^```", text) for path, text in PAGES.items()}


@pytest.mark.parametrize("page", sorted(filter(EXAMPLES.get, PAGES)), ids=lambda path: path.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "finished" in run_python("\n".join([*EXAMPLES[page], "print('finished')"]))


def test_demo():
    assert "match" in run_python((ROOT / "docs" / "demo.py").read_text("utf-8"))


def anchors(text):
    headings = re.findall(r"(?m)^#+ (.*)", text)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda path: path.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists()
        assert not anchor or anchor in anchors(path.read_text("utf-8"))


def test_the_page_of_errors_has_every_code():
    documented = re.findall(r"(?m)^\| `([\w-]+)`", PAGES[ROOT / "docs" / "errors.md"])
    assert documented == error_codes()
