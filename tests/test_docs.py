"""Every example in the README and the docs runs: a page's blocks in order, in one empty folder."""

import os
import re
import shlex
from pathlib import Path

import pytest

import fastscore as fs
from fastscore.cli import main

ROOT = Path(__file__).resolve().parents[1]
os.environ.pop("STORE", None)  # an example must never reach the reader's own bucket
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("fastscore.families.forecast.FAMILIES", {})  # an example may define a family
    text, namespace = page.read_text(), {"__name__": "example"}
    for language, block in re.findall(r"^```(python|console)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        if language == "python":
            exec(compile(block, page.name, "exec"), namespace)
        for command in re.findall(r"^\$ fastscore (.*)", block.replace("\\\n", ""), re.MULTILINE):
            main(shlex.split(command))  # it exits on any error
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_table_of_families_is_complete():
    listed = re.findall(r"^\| `(\w+)\(", (ROOT / "docs" / "families.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted(fs.FAMILIES)


def test_the_daily_job_runs_on_a_bucket(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("STORE", bucket.uri("{}"))
    test_examples_run_and_links_lead_somewhere(ROOT / "docs" / "daily-job.md", tmp_path, monkeypatch)
    assert len(bucket.names("scored")) == 3
    assert not list(tmp_path.iterdir())
