"""Runs the manual's `petseg` commands and Python examples, page by page, on the demo's files."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from petseg.cli.main import main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language == "python":
            yield block
        else:
            lines = (shlex.split(line, comments=True) for line in block.replace("\\\n", " ").splitlines())
            yield from (words[1:] for words in lines if words[:1] == ["petseg"])


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual") / "demo"
    assert main(["demo", "--out", str(folder)]) == 0
    return folder


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=lambda page: page.name)
def test_the_examples_run(page, demo, petseg_cli, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(example, names)
        elif example != ["demo", "--out", "demo"]:
            done = petseg_cli(*example)
            assert done.status == 0, f"{example}: {done.err}"
            assert "No lesion found" not in done.out or "--no-lesion" in example


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
