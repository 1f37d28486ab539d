"""A folder that was picked in a browser. Its names come first, so that no secret is uploaded."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from moot.documents.folders import reason_by_name
from moot.documents.gitignore import Rule, parsed_rules


def left_out_of(names: Sequence[str], gitignores: Mapping[str, str]) -> dict[str, str]:
    """The reason for each file or folder to leave out. A folder's name ends in a slash."""
    files = set(map(PurePosixPath, names))

    @cache
    def rules_in(folder: PurePosixPath) -> tuple[Rule, ...]:
        above = rules_in(folder.parent) if folder.name else ()
        text = gitignores.get(str(folder / ".gitignore"))
        return (*above, *parsed_rules(Path(folder), text)) if text and folder.name else above

    @cache
    def refusal(path: PurePosixPath) -> tuple[str, str] | None:
        if len(path.parts) < 2:  # The folder itself was named outright.
            return None
        if of_its_folder := refusal(path.parent):
            return of_its_folder
        is_folder, is_package = path not in files, path / "__init__.py" in files
        reason = reason_by_name(Path(path), is_folder, is_package, rules_in(path.parent))
        return (f"{path}{'/' * is_folder}", reason) if reason else None

    return dict(filter(None, map(refusal, sorted(files))))
