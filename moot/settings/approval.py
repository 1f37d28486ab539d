"""A person's verdict on a file that could do harm. It holds for one path and one content."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path
from typing import Literal

from moot.errors import InputError

MAX_FILE_BYTES = 1_000_000
Verdict = Literal["allowed", "denied"]


def read_file(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Can't read {path}: {error.strerror}.") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of 1 MB.")
    return content


def verdict_on(path: Path, content: bytes) -> Verdict | None:
    """Pass the bytes that will be used, so that the file can't change after the check."""
    try:
        verdict, _, digest = _record_of(path).read_text("ascii").partition(" ")
    except (OSError, ValueError):
        return None
    if verdict == "denied":
        return "denied"  # Whatever it holds now: only `moot allow` brings it back.
    return "allowed" if digest == hashlib.sha256(content).hexdigest() else None


def record_verdict(path: Path, content: bytes, verdict: Verdict) -> None:
    record = _record_of(path)
    try:
        for folder in (record.parent.parent, record.parent):
            folder.mkdir(0o700, parents=True, exist_ok=True)
        record.write_text(f"{verdict} {hashlib.sha256(content).hexdigest()}", "ascii")
    except OSError as error:
        raise InputError(
            f"Can't write to {record.parent}: {error.strerror}. Export another MOOT_HOME."
        ) from None


def _record_of(path: Path) -> Path:
    # Never a file's MOOT_HOME, nor a relative one: a folder could then approve itself.
    home = Path(os.environ.get("MOOT_HOME", "").strip()).expanduser()
    home = home if home.is_absolute() else Path.home() / ".moot"
    # A link is not followed, or it would borrow the approval of the file that it points to.
    place = path.absolute().parent.resolve() / path.name
    return home / "approvals" / hashlib.sha256(os.fsencode(place)).hexdigest()


def may_be_tracked(path: Path) -> bool:
    """Whether git tracks the file, or it is in a repository that git can't be asked about."""
    folder = path.absolute().parent.resolve()
    root = next((it for it in (folder, *folder.parents) if os.path.lexists(it / ".git")), None)
    if root is None:
        return False
    if not (git := shutil.which("git")) or not os.path.isabs(git):  # The folder may bring a `git`.
        return True
    # A repository's own configuration can name programs: a file monitor, and a transport for
    # objects that it lacks. Both are off, and listing the index starts no others.
    command = [git, f"--git-dir={root / '.git'}", f"--work-tree={root}", "-c", "core.fsmonitor="]
    command += ["ls-files", "--", f":(icase,literal){(folder / path.name).relative_to(root)}"]
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    try:
        listed = subprocess.check_output(
            command,
            cwd=root,
            env=environment | {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=5,
        )
    except (OSError, subprocess.SubprocessError):
        return True
    return bool(listed)
