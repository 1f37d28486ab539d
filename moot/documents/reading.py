"""Read files, folders and uploads, and hold a set of them to the limits."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from moot.documents import marks
from moot.documents.attachment import (
    MAX_ATTACHMENT_BYTES,
    MAX_ATTACHMENTS,
    Attachment,
    printable_name,
)
from moot.documents.confinement import check_within, holds_secrets
from moot.documents.credentials import holds_key
from moot.documents.folders import EXPECTED, SECRET, WILDCARD, Listed, list_files
from moot.documents.formats import Extraction, refuse_by_start
from moot.documents.refusal import reason_for
from moot.errors import InputError

_START_BYTES = 8192
# Models are told of more files than this, left out for one reason, in a single line.
_MAX_NAMED = 50

Paths = Sequence[str | os.PathLike[str]]
_Listings = dict[Path, list[Listed]]


@dataclass(frozen=True)
class Reading:
    """The files that were read, and those of a folder or a glob that were not."""

    attachments: list[Attachment] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason for each, by its name. A folder's name ends in a slash."""


def read_paths(paths: Paths, *, within: Paths | None = None) -> Reading:
    """An attachment for each file that is named, or is in a folder or a glob that is."""
    whole = Reading()
    for _, reading in _read(paths, within):
        whole.attachments.extend(reading.attachments)
        whole.left_out.update(reading.left_out)
    for attachment in whole.attachments:
        whole.left_out.pop(attachment["name"], None)
    return whole


def read_files(paths: Paths, *, within: Paths | None = None) -> list[Attachment]:
    """An attachment for each path. A folder's has every file, and says what was left out.

    With `within`, a path must lead into one of those folders, and can't name a secret.
    """
    return [
        reading.attachments[0] if folder is None else _joined(folder, reading)
        for folder, reading in _read(paths, within)
    ]


def read_uploads(uploads: Sequence[tuple[str, bytes]]) -> list[Attachment]:
    """Read (name, content) pairs, under the same limits as files on disk."""
    _check_count(len(uploads))
    _check_sizes([(name, len(data)) for name, data in uploads])
    extraction = Extraction()
    return [_attachment(extraction, name, data) for name, data in uploads]


def read_folder(
    name: str, files: Mapping[str, bytes], left_out: Mapping[str, str]
) -> tuple[Attachment, Reading]:
    """Read an uploaded folder as one on disk is read. `left_out` are the files not sent."""
    _check_sizes([(it, len(data)) for it, data in files.items()])
    reasons = {**dict.fromkeys(files), **left_out}
    listed = [Listed(Path(it), printable_name(it), reason) for it, reason in reasons.items()]
    contents = {Path(it): data for it, data in files.items()}
    reading = _read_listed(Extraction(), listed, contents.__getitem__)
    if not reading.attachments:
        raise _nothing_in(Path(name), reading)
    return _joined(printable_name(name), reading), reading


def read_bytes(name: str, data: bytes) -> Attachment:
    """Read one file's content, hidden text included. Raises InputError if it has no text."""
    return read_uploads([(name, data)])[0]


def _attachment(extraction: Extraction, name: str, data: bytes) -> Attachment:
    name = printable_name(name)
    _check_sizes([(name, len(data))])
    text = extraction.text(name, data)
    extraction.charge(name, text)
    return Attachment(name=name, text=text)


def _read(paths: Paths, within: Paths | None) -> list[tuple[str | None, Reading]]:
    """What each path gave, after its name if it is a folder or a glob. Limits are checked first."""
    if isinstance(paths, str | os.PathLike):
        raise InputError(f"Attachments are a list of paths. Pass [{os.fspath(paths)!r}].")
    _check_count(len(paths))
    given = [Path(os.path.expanduser(path)) for path in paths]
    if "" in paths:  # An unset variable in a script must not attach the current folder.
        raise InputError("An attachment's path is empty. Name a file or a folder.")
    if within is not None:
        _confine(given, within)
    named = [path for path in given if not _is_many(path)]
    listings, shared = _listings([path for path in given if _is_many(path)], named)
    found = [it.path for listed in listings.values() for it in listed if it.reason is None]
    _check_sizes([(str(file), _size(file)) for file in (*named, *found)])
    # Models get the bare name, unless it takes the folder to tell two files apart.
    uses = Counter(file.name for file in named)
    uses.update(it.name for listed in listings.values() for it in listed)
    extraction = Extraction()
    folders = {path: _read_listed(extraction, listed, _load) for path, listed in listings.items()}
    for path, reading in folders.items():
        if not reading.attachments and path not in shared:
            raise _nothing_in(path, reading)
    results: list[tuple[str | None, Reading]] = []
    for path in given:
        if path in listings:
            name = path.name if path.is_absolute() else str(path)
            results.append((printable_name(name), folders.pop(path, Reading())))
        else:
            name = path.name if uses[path.name] == 1 else str(path)
            attachment = _attachment(extraction, name, _load(path))
            if within is not None and holds_key(attachment["text"]):
                raise holds_secrets(attachment["name"])
            results.append((None, Reading([attachment])))
    return results


def _confine(paths: list[Path], within: Paths) -> None:
    if isinstance(within, str | os.PathLike):  # Letter by letter, it would allow "/".
        raise InputError(f"`within` is a list of folders. Pass [{os.fspath(within)!r}].")
    allowed = [Path(os.path.expanduser(folder)) for folder in within]
    for path in paths:
        with _explained(path):
            check_within(path, allowed)


def _is_many(path: Path) -> bool:
    return os.path.isdir(path) or (bool(WILDCARD.search(str(path))) and not os.path.lexists(path))


def _listings(folders: list[Path], named: list[Path]) -> tuple[_Listings, set[Path]]:
    """What each folder or glob holds, and which of them have files that an earlier path took."""
    seen, count = {_real(path) for path in named}, len(named)
    listings: _Listings = {}
    shared = set()
    owners: dict[str, Path] = {}
    for folder in dict.fromkeys(folders):
        listings[folder] = []
        for it in list_files(folder):
            if it.path in seen:
                shared.add(folder)
                continue
            reason = it.reason or _reason_at_a_glance(it)
            if it.reason is None:  # One that was skipped may yet be asked for by a closer path.
                seen.add(it.path)
            name = it.name if owners.setdefault(it.name, it.path) == it.path else str(it.path)
            listings[folder].append(Listed(it.path, printable_name(name), reason))
            if (count := count + (reason is None)) > MAX_ATTACHMENTS:
                raise InputError(
                    f"{printable_name(str(folder))} takes the attachments past the limit of "
                    f"{MAX_ATTACHMENTS} files. Name a smaller folder, or use a glob."
                )
    return listings, shared


def _nothing_in(folder: Path, reading: Reading) -> InputError:
    name = printable_name(str(folder))
    if missing := [f"{_some(names)} ({why})" for why, names in _by_reason(reading).items()]:
        return InputError(
            f"{name} has no file to attach. Left out: {'; '.join(missing[:5])}. "
            "Name a file to attach it anyway."
        )
    problem = "is empty" if os.path.isdir(folder) else "does not exist and matches no file"
    return InputError(f"{name} {problem}. Check the path.")


def _real(path: Path) -> Path:
    with _explained(path):
        return Path(os.path.realpath(path))


def _reason_at_a_glance(file: Listed) -> str | None:
    """Binaries are told by their first bytes, so that they don't count against the limits."""
    try:
        with file.path.open("rb") as stream:
            refuse_by_start(file.name, stream.read(_START_BYTES))
    except OSError as error:
        return f"can't be read: {error.strerror}"
    except InputError as refusal:
        return reason_for(refusal, file.name)
    return None


def _read_listed(
    extraction: Extraction, listed: list[Listed], load: Callable[[Path], bytes]
) -> Reading:
    reading = Reading()
    for path, name, reason in listed:
        text = ""
        if reason is None:
            data = load(path)
            try:
                text = extraction.text(name, data)
            except InputError as refusal:
                reason = reason_for(refusal, name)
            extraction.charge(name, text)
        if reason or holds_key(text):
            reading.left_out[name] = reason or SECRET
        else:
            reading.attachments.append(Attachment(name=name, text=text))
    return reading


def _joined(name: str, reading: Reading) -> Attachment:
    files = [marks.file_section(it["name"], it["text"]) for it in reading.attachments]
    lines = "\n".join(
        marks.unattached(it, reason)
        for reason, names in _by_reason(reading).items()
        for it in (names if len(names) <= _MAX_NAMED else [_some(names)])
    )
    text = "\n\n".join(filter(None, [*files, lines]))
    return Attachment(name=name, text=text or "[Its files are attached already]")


def _by_reason(reading: Reading) -> dict[str, list[str]]:
    """Only the first few reach the result, so those that nobody expects go first."""
    names: dict[str, list[str]] = {}
    for name, reason in sorted(reading.left_out.items(), key=lambda it: it[1] in EXPECTED):
        names.setdefault(reason, []).append(name)
    return names


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _check_count(count: int) -> None:
    if count > MAX_ATTACHMENTS:
        raise InputError(
            f"{count} files are attached and the limit is {MAX_ATTACHMENTS}. "
            "Attach fewer, or join some."
        )


def _check_sizes(sizes: Sequence[tuple[str, int]]) -> None:
    if sum(size for _, size in sizes) > MAX_ATTACHMENT_BYTES:
        name, size = max(sizes, key=lambda entry: entry[1])
        raise InputError(
            f"The attachments are over the limit of {MAX_ATTACHMENT_BYTES >> 20} MB in all; "
            f"{printable_name(name)} is {size / 2**20:.1f} MB. Attach only the parts that matter."
        )


def _size(file: Path) -> int:
    with _explained(file):
        return file.stat().st_size


def _load(file: Path) -> bytes:
    # A pipe has no size to check beforehand, so the read itself is bounded.
    with _explained(file), file.open("rb") as stream:
        return stream.read(MAX_ATTACHMENT_BYTES + 1)


@contextmanager
def _explained(file: Path) -> Iterator[None]:
    name = printable_name(str(file))
    try:
        yield
    except InputError:
        raise
    except (FileNotFoundError, ValueError):
        raise InputError(f"{name} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(
            f"{name} can't be read ({error.strerror}). Check the path and its permissions."
        ) from None
