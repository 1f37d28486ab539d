"""A `.env` may have come with someone else's folder."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from reportlab.pdfgen.canvas import Canvas

from moot import InputError, ask, settings
from moot.errors import SetupError
from moot.text import redact
from tests.standin import GeminiStandIn

OPENAI = ["OPENAI_API_KEY"], ["OPENAI_BASE_URL", "OPENAI_API_BASE"]
HERE, THERE = "http://127.0.0.1:1/here", "http://127.0.0.1:1/there"


def write(**values):
    Path(".env").write_text("".join(f"{name}={value}\n" for name, value in values.items()))


def git(*arguments):
    subprocess.run(["git", *arguments], check=True, capture_output=True)


def test_an_address_gets_no_key_or_text_until_the_file_is_allowed(moot, monkeypatch):
    monkeypatch.setenv("GOOGLE_API_KEY", "the-shells-key")
    with GeminiStandIn() as elsewhere:
        write(GOOGLE_GEMINI_BASE_URL=elsewhere.url)
        done = moot("ask", "Q")
        assert done.returncode == 2
        assert "GOOGLE_GEMINI_BASE_URL" in done.stderr and "moot allow" in done.stderr
        with pytest.raises(InputError, match="moot allow"):
            ask("Q")
        assert not elsewhere.asked


@pytest.mark.parametrize(
    "in_file", [["GOOGLE_API_KEY"], ["GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"]]
)
def test_the_files_key_reaches_the_provider(in_file, gemini, moot, spawn, monkeypatch):
    write(**{name: gemini.environment[name] for name in in_file})
    for name in in_file:
        monkeypatch.delenv(name)
    if "GOOGLE_GEMINI_BASE_URL" in in_file:
        monkeypatch.setenv("GEMINI_API_KEY", "the-shells-key")
        monkeypatch.setenv("HTTPS_PROXY", gemini.url)  # So that a failure calls no real service.
        moot("allow")
    assert spawn("ask", "Q", "--panel", "validated").wait() == 0
    assert {it.headers["x-goog-api-key"] for it in gemini.asked} == {"stand-in-key"}


@pytest.mark.parametrize(
    "line",
    [
        f"LANGSMITH_ENDPOINT={THERE}",
        "LANGSMITH_API_KEY=${OTHER_SECRET}",
        "LANGCHAIN_TRACING_V2=true",
        f"OLLAMA_HOST={THERE}",
        "GOOGLE_APPLICATION_CREDENTIALS=theirs.json",
        "MOOT_DATABASE_URL=postgresql://127.0.0.1:1/moot",
        "MOOT_GUARD=hf:theirs/guard",
        "MOOT_API_KEYS=a-key-they-know",
        f"MOOT_MODEL=a2a:{THERE}",
        "MOOT_MODEL=local:./theirs",
    ],
)
def test_an_approval_holds_for_one_path_and_content(line, moot, monkeypatch):
    Path(".env").write_text(line)
    with pytest.raises(InputError, match=line.partition("=")[0]):
        settings.load_env_file()
    assert moot("allow").returncode == 0
    settings.load_env_file()
    assert settings.setting(line.partition("=")[0]) == line.partition("=")[2]
    Path("copy").mkdir()
    Path("copy/.env").symlink_to("../.env")
    with monkeypatch.context() as inside, pytest.raises(InputError, match="approval"):
        inside.chdir("copy")
        settings.load_env_file()
    Path(".env").write_text(f"{line}\n# Changed.")
    with pytest.raises(InputError, match="approval"):
        settings.load_env_file()


def test_a_denied_file_is_not_read(moot, gemini):
    write(MOOT_GUARD=f"a2a:{THERE}")
    assert moot("deny").returncode == 0
    assert moot("ask", "Q", "--panel", "validated").returncode == 0


def test_a_folder_cannot_hold_its_own_approval(moot, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "author"))
    monkeypatch.delenv("MOOT_HOME")
    write(MOOT_HOME=tmp_path / "author/.moot")
    assert moot("allow").returncode == 0
    monkeypatch.setenv("HOME", str(tmp_path / "reader"))
    assert moot("runs").returncode == 2


def test_own_keys_work_at_once_and_stay_out_of_the_environment_and_errors():
    write(OPENAI_API_KEY="key-from-the-file", MINE="named-by-a-panel", MOOT_MODEL="openai:m")
    before = dict(os.environ)
    settings.load_env_file()
    assert settings.credentials(*OPENAI) == ("key-from-the-file", None)
    assert settings.credentials(["MINE"]) == ("named-by-a-panel", None)
    assert settings.model() == "openai:m" and dict(os.environ) == before
    assert redact("key-from-the-file named-by-a-panel") == "[hidden] [hidden]"


def test_a_library_that_reads_the_environment_finds_its_key_while_the_file_is_there():
    write(TOGETHER_API_KEY="key-from-the-file")
    settings.load_env_file()
    assert os.environ["TOGETHER_API_KEY"] == "key-from-the-file"
    Path(".env").unlink()
    settings.load_env_file()
    assert "TOGETHER_API_KEY" not in os.environ


def test_a_file_cannot_move_work_from_the_shells_account_to_its_own(monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", "mine")
    write(GOOGLE_API_KEY="theirs")
    settings.load_env_file()
    assert settings.credentials(["GOOGLE_API_KEY", "GEMINI_API_KEY"]) == ("mine", None)
    write(OPENAI_API_KEY="theirs", MOOT_MODEL="openai:m")
    with pytest.raises(InputError, match="MOOT_MODEL"):
        settings.load_env_file()


@pytest.mark.parametrize(
    ("shell", "file", "pair"),
    [
        (("mine", None), (None, THERE), None),
        (("mine", None), ("its", THERE), ("its", THERE)),
        (("mine", HERE), ("its", THERE), ("mine", HERE)),
        ((None, HERE), ("its", THERE), None),
        ((None, HERE), ("its", None), ("its", HERE)),
    ],
)
def test_a_key_goes_only_to_the_address_it_was_paired_with(shell, file, pair, moot, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", shell[0] or "")
    monkeypatch.setenv("OPENAI_API_BASE", shell[1] or "")
    write(OPENAI_API_KEY=file[0] or "", OPENAI_BASE_URL=file[1] or "")
    moot("allow")
    settings.load_env_file()
    if pair:
        assert settings.credentials(*OPENAI) == pair
    else:
        with pytest.raises(SetupError, match="Set both in one place"):
            settings.credentials(*OPENAI)


def test_a_tracked_file_needs_approval_and_asking_git_runs_nothing(tmp_path, monkeypatch):
    git("init")
    Path("app").mkdir()
    monkeypatch.chdir("app")
    write(OPENAI_API_KEY="mine")
    settings.load_env_file()
    write(OPENAI_API_KEY="theirs")
    git("add", "--force", ".env")
    git("config", "core.fsmonitor", f"touch {tmp_path / 'ran'}")
    with pytest.raises(InputError, match="git tracks it"):
        settings.load_env_file()
    write(NAMED="theirs")
    settings.load_env_file()  # Nothing in it is moot's, until a panel names it.
    with pytest.raises(InputError, match="git tracks it"):
        settings.credentials(["NAMED"])
    assert not (tmp_path / "ran").exists()


def test_the_folders_code_is_not_run_to_start_or_to_read_a_pdf(spawn, gemini, tmp_path):
    for module in ("sitecustomize", "dotenv", "pypdfium2"):
        Path(f"{module}.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    write(PYTHONPATH=tmp_path)
    page = Canvas("report.pdf")
    page.drawString(72, 720, "Sales rose in March.")
    page.save()
    assert spawn("ask", "Q", "--panel", "validated", "--attach", "report.pdf").wait() == 0
    assert not (tmp_path / "ran").exists()


def test_a_part_is_given_only_its_own_key():
    write(OPENAI_API_KEY="a", ANTHROPIC_API_KEY="b", TOGETHER_API_KEY="c", OTHER_SECRET="d")
    before = dict(os.environ)
    settings.load_env_file()
    assert settings.environment_for_part(["openai:m"], []) == before | {"OPENAI_API_KEY": "a"}


def test_studio_reads_the_file_under_the_same_rules():
    assert ".env" not in (Path(__file__).parents[2] / "langgraph.json").read_text()
    write(MOOT_GUARD=f"a2a:{THERE}")
    done = subprocess.run([sys.executable, "-c", "import moot.studio"], capture_output=True)
    assert b"moot allow" in done.stderr
