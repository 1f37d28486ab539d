"""What a question may name on stdio, where the tools run as the user: files and models."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field, create_model

from moot.documents import MAX_ATTACHMENTS, Attachment, read_files
from moot.errors import InputError
from moot.panel import MAX_MEMBERS
from moot.server.question import Question


class LocalQuestion(Question):
    folders: ClassVar[Sequence[Path]] = ()
    paths: list[str] | None = None

    def has_documents(self) -> bool:
        return super().has_documents() or bool(self.paths)

    def documents(self) -> list[Attachment]:
        if self.paths and not self.folders:
            raise InputError(
                "No folder may be read. Start the server in the project's folder, or with "
                "`moot mcp --allow FOLDER`."
            )
        paths = [self._located(it) for it in self.paths or ()]
        return [*super().documents(), *read_files(paths, within=self.folders)]

    def _located(self, path: str) -> str:
        """Many clients start a server in the root folder, which no relative path is meant for."""
        if not path or any(Path.cwd().is_relative_to(it) for it in self.folders):
            return path
        return os.path.join(self.folders[0], os.path.expanduser(path))


def allowed_folders(named: Sequence[str]) -> list[Path]:
    """Those named, or else the working folder, unless it holds all of the user's files."""
    if not named:
        here = Path.cwd().resolve()
        is_too_wide = here == Path(here.anchor) or Path.home().resolve().is_relative_to(here)
        return [] if is_too_wide else [here]
    for name in named:
        if not os.path.isdir(os.path.expanduser(name)):
            raise InputError(f"--allow takes a folder, and `{name}` is not one.")
    return [Path(it).expanduser().resolve() for it in named]


def local_question(folders: Sequence[Path], models: Sequence[str]) -> type[Question]:
    """The question's form, which tells the calling model what it may choose from."""
    within = ", ".join(map(str, folders)) or "no folder, as none was allowed"
    about = f"Files, folders or globs for the panel to read, within {within}. Secrets are left out."
    fields: dict[str, Any] = {
        "paths": (list[str] | None, Field(None, max_length=MAX_ATTACHMENTS, description=about))
    }
    if models:
        about = "The members take these in turn. With no `panel`, each has a seat."
        choice: Any = Literal[tuple(dict.fromkeys(models))]
        limits = Field(None, min_length=1, max_length=MAX_MEMBERS, description=about)
        fields["model"] = (list[choice] | None, limits)
    form: type[LocalQuestion] = create_model("StdioQuestion", __base__=LocalQuestion, **fields)
    form.folders = folders
    return form
