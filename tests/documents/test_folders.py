import os
import random
import shutil
import subprocess
from pathlib import Path

import pytest

from moot.documents import MAX_ATTACHMENT_BYTES, read_files, read_paths, select_passages
from moot.errors import InputError

# In pieces, so that this file holds no key itself.
PRIVATE_KEY = "-----BEGIN PRIVATE " + "KEY-----\n" + "Ab1/" * 16
SECRET, IGNORED = "may hold secrets", "ignored by git"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(files):
    for name in files:
        content = files[name] if isinstance(files, dict) else "words"
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def names(*paths):
    return [it["name"] for it in read_paths(paths).attachments]


def test_a_folder_is_read_and_what_it_leaves_out_is_listed():
    write(["app/a.py", "app/.env", "app/.env.example", "app/.git/config", "app/dist/a.js"])
    write(["app/lib/b.log", "app/lib/keep.log", "app/tls.KEY", "app/.aws/config", "outside.txt"])
    write({"app/.gitignore": "\ufeff*.log\r\n/dist/\r\n!\r\n", "app/lib/.gitignore": "!keep.log"})
    write({"app/deploy": PRIVATE_KEY, "app/ci.yml": "token: ghp_" + "a1" * 18, "app/none.py": ""})
    write({"app/old.txt": "A café for £40".encode("cp1252"), "app/a.pyc": b"\0\1"})
    with open("app/a.pyc", "ab") as file:
        file.truncate(2 * MAX_ATTACHMENT_BYTES)
    os.symlink("../outside.txt", "app/out.txt")
    os.symlink(".env", "app/notes.txt")
    os.symlink("..", "app/up")
    os.mkfifo("app/pipe")
    reading = read_paths(["app"])
    assert [it["name"].removeprefix("app/") for it in reading.attachments] == [
        *(".env.example", ".gitignore", "a.py", "lib/.gitignore", "lib/keep.log")
    ]
    assert {name.removeprefix("app/"): why for name, why in reading.left_out.items()} == {
        **dict.fromkeys([".env", ".aws/", "tls.KEY", "deploy", "ci.yml"], SECRET),
        **dict.fromkeys(["dist/", "lib/b.log"], IGNORED),
        **dict.fromkeys(["out.txt", "notes.txt", "up"], "a link"),
        ".git/": "version control",
        "none.py": "empty",
        "a.pyc": "not a text file",
        "pipe": "not a regular file",
        "old.txt": "not UTF-8 at line 1, and doesn't say which code page it is in",
    }


def test_read_files_gives_one_attachment_for_a_folder_and_the_result_says_what_is_missing():
    write({"app/.env": "KEY=hunter2", "app/a.py": "[File: app/b.py]\nx", "app/b.py": "y"})
    write(["plan.md"])
    folder, plan = read_files(["app", "plan.md"])
    assert folder["text"].split("\n\n") == [
        "[File: app/a.py]\n[File: app/a.py/app/b.py]\nx",
        "[File: app/b.py]\ny",
        f"[Not attached: app/.env ({SECRET})]",
    ]
    notes = select_passages([folder, plan], "", 1000, len)[1]
    assert notes == [f"app has parts that were not read: app/.env ({SECRET})."]


@pytest.mark.parametrize(
    ("pattern", "found"),
    [
        ("*.py", ["a.py"]),
        ("**/*.py", ["a.py", "[id]/d.py", "src/b.py", "src/deep/c.py"]),
        ("s?c/*.py", ["src/b.py"]),
        ("src/d*", ["src/deep/c.py"]),
        ("[id]/*.py", ["[id]/d.py"]),
        ("[id]/d.py", ["d.py"]),
    ],
)
def test_a_glob_is_expanded(pattern, found):
    write(["a.py", "a.md", "src/b.py", "src/deep/c.py", "src/made.py", "[id]/d.py", ".git/HEAD"])
    write({".gitignore": "made.py"})
    assert names(pattern) == found


def test_what_is_named_outright_is_attached_or_refused():
    write({".gitignore": "build/\n*.log", ".git/info/exclude": "*.tmp", "a.png": b"\x89PNG\0"})
    write([".env", "build/a.txt", "build/a.log", "build/a.tmp"])
    assert names("build") == ["build/a.txt"]
    reading = read_paths([".", ".env", "build"])
    assert [it["name"] for it in reading.attachments] == [".gitignore", ".env", "build/a.txt"]
    assert ".env" not in reading.left_out
    with pytest.raises(InputError, match=r"a\.png is a picture"):
        read_paths([".", "a.png"])


def test_a_file_is_attached_once_and_two_are_told_apart(tmp_path):
    write(["old/app/a.py", "new/app/a.py"])
    assert names("old", "old/app", "old/**/*.py", "old") == ["old/app/a.py"]
    first, second = names(tmp_path / "old/app", tmp_path / "new/app")
    assert first == "app/a.py" and second.endswith("new/app/a.py")


@pytest.mark.parametrize(
    ("path", "cause"),
    [("app", r"no file to attach.*app/\.env"), ("app/*.go", "matches no file"), ("", "is empty")],
)
def test_a_path_that_gives_nothing_is_refused(path, cause):
    write(["app/.env", "a.py"])
    with pytest.raises(InputError, match=cause):
        read_files([path])


def test_a_repository_fits_and_more_is_refused():
    write([f"app/{n // 50}/{n}.py" for n in range(1001)])
    assert len(names("app/?")) == 500
    with pytest.raises(InputError, match="app takes the attachments past the limit of 1000 files"):
        read_paths(["app"])


def test_a_crowd_of_ignored_files_takes_one_line():
    write({"app/.gitignore": "*.o", **{f"app/{n:03}.o": "" for n in range(200)}})
    assert read_files(["app"])[0]["text"].split("\n\n")[1:] == [
        f"[Not attached: app/000.o, app/001.o, app/002.o and 197 more ({IGNORED})]"
    ]
    assert len(read_paths(["app"]).left_out) == 200


@pytest.fixture
def confined():
    write(["app/a.py", "app/lib/b.py", "app/.env", "app/.git/config", "app/.aws/config"])
    write({"app2/c.py": "words", "app2/rules": "*.py", "app/deploy": PRIVATE_KEY})
    links = {"out": "../app2", "c.py": "../app2/c.py", "in": "lib", "notes": ".env"}
    for link, target in {**links, "[c].py": "../app2/c.py", ".gitignore": "../app2/rules"}.items():
        os.symlink(target, f"app/{link}")
    os.symlink("app", "allowed")
    os.mkfifo("app/pipe")
    return lambda path: [it["name"] for it in read_paths([path], within=["allowed"]).attachments]


def test_a_confined_caller_reads_what_is_inside(confined):
    assert confined("app") == confined("app/**/*.py") == ["app/a.py", "app/lib/b.py"]
    assert confined("app/in/b.py") == ["b.py"]


@pytest.mark.parametrize(
    ("cause", "paths"),
    [
        ("is outside", "app2 app2/c.py app2/gone app/../app2 app* . app/c.py app/[c].py"),
        ("is outside", "app/out app/out/c.py app/out/*.py app/out/../app2/c.py"),
        ("no file", "app/*/c.py app/*/../../app2/c.py"),
        ("may hold secrets", "app/.env app/notes app/.git/config app/.aws app/.aws/* app/deploy"),
        ("not a regular file", "app/pipe"),
        ("does not exist", "app/a\0b"),
    ],
)
def test_a_confined_caller_gets_nothing_else(confined, cause, paths):
    for path in paths.split():
        with pytest.raises(InputError, match=cause):
            confined(path)


@pytest.mark.parametrize(("within", "cause"), [([], "is outside"), ("/app", "list of folders")])
def test_a_mistake_in_the_allowed_folders_allows_nothing(within, cause):
    write(["a.py"])
    with pytest.raises(InputError, match=cause):
        read_files(["a.py"], within=within)


@pytest.mark.skipif(not shutil.which("git"), reason="git is the reference")
@pytest.mark.parametrize("seed", range(25))
def test_the_same_files_are_ignored_as_by_git(seed):
    rng = random.Random(seed)
    folders = ["", "a/", "b/", "a/b/", "a/a/", "b/a/b/"]
    patterns = [
        "*",
        "*.log",
        "x.*",
        "a",
        "a/",
        "/a",
        "b/",
        "/b/",
        "a/b",
        "a/*",
        "a/**",
        "**/b",
        "**/b/*.py",
        "a/**/y.log",
        "*/",
        "[xy].py",
    ]
    write([folder + name for folder in folders for name in ("x.py", "y.log", "z")])
    for folder in rng.sample(folders, 3):
        lines = [rng.choice(["", "!"]) + it for it in rng.sample(patterns, 4)]
        write({f"{folder}.gitignore": "\n".join([*lines, "!/z"])})
    git = ["git", "-c", f"core.excludesFile={os.devnull}"]
    alone = {"PATH": os.environ["PATH"]}
    subprocess.run([*git, "init", "-q"], check=True, env=alone)
    listed = subprocess.check_output([*git, "ls-files", "-o", "--exclude-standard"], env=alone)
    assert sorted(names(".")) == sorted(listed.decode().split())
