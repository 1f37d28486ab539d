"""The docs' examples run, their links lead somewhere, and the built wheel is complete."""

import re
import runpy
import shlex
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from moot import Panel, Workflow
from moot.cli.parser import build_parser
from tests.standin import split_by_role

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
COMMAND = re.compile(r"(?:^|[|&] |\S=\S+ )moot (.*?)(?= &|$)", re.M)


def blocks(language):
    return [
        pytest.param(source, id=f"{page.name}-{number}")
        for page in PAGES
        for number, source in enumerate(
            re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        )
    ]


@pytest.mark.parametrize("source", blocks("python"))
def test_python_in_the_docs_runs(source, gemini, capfd):
    """A comment after `print` gives the line that it prints, where a stand-in plays the members."""
    gemini.behave = split_by_role
    exec(source, {"__name__": "__main__"})
    promised = re.findall(r"print\(.*  # (.*)", source)
    printed = capfd.readouterr().out.splitlines()
    assert bool(promised) == ("print(" in source), printed
    assert [line for line in printed if line in promised] == promised, printed


@pytest.mark.parametrize("source", [it for it in blocks("sh") if COMMAND.search(it.values[0])])
def test_commands_in_the_docs_have_real_flags(source):
    for command in COMMAND.findall(source.replace("\\\n", " ")):
        build_parser().parse_args(shlex.split(command, comments=True))  # It exits on a wrong one.


@pytest.mark.parametrize("source", blocks("toml"))
def test_toml_in_the_docs_loads(source):
    keys = {"members": [{"name": "a", "role": "r"}]} | tomllib.loads(source)
    assert (Workflow if "stages" in keys else Panel)(**keys).members


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(
        r"\]\((?!https?:)([^)#\s]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings], path


@pytest.mark.parametrize(
    ("name", "printed"),
    [("own_state", "Today"), ("messages_state", "ai: Take"), ("checked_workflow", "def slugify")],
)
def test_the_examples_run(name, printed, gemini, capsys):
    code = {"main_response": "```python\ndef slugify(title): ...\n```"}
    gemini.behave = lambda asked: (
        code if "must define" in asked.prompt or "Put the code" in asked.prompt else None
    )
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"), run_name="__main__")
    assert printed in capsys.readouterr().out


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = (it for it in ROOT.glob("moot/**/*") if it.is_file() and it.suffix != ".pyc")
    assert {file.relative_to(ROOT).as_posix() for file in files} <= packed
