"""Every example and every code block of the manual runs, as a user would run it."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from jaxstrijov.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language="python"):
    text = page.read_text(encoding="utf-8")
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.S | re.M)


def commands(page):
    """The words after each `jaxstrijov` in the page's shell blocks."""
    script = "".join(blocks(page, "sh")).replace("\\\n", " ")
    return [shlex.split(line, comments=True) for line in re.findall(r"\bjaxstrijov (.*)", script)]


def run(script, folder):
    done = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_draws_its_picture(script, tmp_path):
    run(script, tmp_path)
    assert (tmp_path / f"{script.stem}.png").exists()


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_the_code_of_a_page_runs(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page)), encoding="utf-8")
    run("page.py", tmp_path)


@pytest.mark.slow
@pytest.mark.timeout(600)
@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda p: p.name)
def test_the_commands_of_a_page_run(page, command, tmp_path, monkeypatch):
    runpy.run_path(ROOT / "tests/manual_files.py")["write"](tmp_path)
    monkeypatch.chdir(tmp_path)
    group = typer.main.get_command(app)
    for words in commands(page):
        if words[0] in group.commands:
            result = command(*words)
            assert result.exit_code == 0, (words, result.output)
        else:
            # Options of a cluster, which is not here. They must at least be understood.
            start = next(i for i, word in enumerate(words) if word in group.commands)
            group.make_context("jaxstrijov", words[: start + 1])
            group.commands[words[start]].make_context(words[start], words[start + 1 :])


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_api_reference_is_current():
    page = runpy.run_path(ROOT / "docs/make_api.py")["page"]()
    assert page == (ROOT / "docs/api.md").read_text(encoding="utf-8"), "run docs/make_api.py"
