"""The manual's links and setting names, and the Python examples."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_settings_that_are_named_exist(page):
    listed = re.findall(r"^\| `([\w.-]+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    families = tuple(name.removesuffix("NAME") for name in listed if name.endswith(".NAME"))
    not_settings = ("spark.scheduler.pool", "vonk.errors.", "vonk.__")
    for name in re.findall(r"`((?:spark|vonk)\.[\w.-]+)[`=]", page.read_text()):
        assert name in listed or name.startswith(families + not_settings)


@pytest.mark.parametrize("master", ["local[2]", "local-cluster[2,1,256]"])
def test_search_example(vonk, tmp_path, master):
    for name, text in {"a": "Red fox, red hen", "b": "the fox", "c": "hen", "d": ""}.items():
        (tmp_path / name).write_text(text)
    run = vonk("submit", "--master", master, ROOT / "examples/search.py", tmp_path, "RED", "fox")
    # a: 2/4 ln 4 + 1/4 ln 2, and b: 1/2 ln 2.
    assert run.stdout == "0.866434 a\n0.346574 b\n", run.stderr


def test_wordcount_example(vonk, tmp_path):
    (tmp_path / "text").write_text("to be\nor to")
    run = vonk("submit", ROOT / "examples/wordcount.py", tmp_path / "text", tmp_path / "counts")
    assert run.returncode == 0, run.stderr
    lines = "".join(part.read_text() for part in tmp_path.glob("counts/part-*")).splitlines()
    assert sorted(lines) == ["('be', 1)", "('or', 1)", "('to', 2)"]
