"""What panels and workflows share as data: strict keys, readable errors, TOML and presets."""

import difflib
import os
import re
import tomllib
import unicodedata
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
    model_validator,
)

from moot.errors import InputError, PanelError
from moot.panel.programs import admit_servers
from moot.text import decode, one_line

MAX_FILE_BYTES = 1_000_000
Source = str | os.PathLike[str]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Name = Annotated[Text, StringConstraints(max_length=64)]
Count = Annotated[int, Field(ge=1, strict=True)]
Seconds = Annotated[float, Field(gt=0)]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Z_][A-Z0-9_]*$")]


class Definition(BaseModel):
    """A frozen model whose faults surface as one-line `PanelError`s."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __init__(self, /, **data: Any) -> None:
        try:
            super().__init__(**data)
        except ValidationError as error:
            raise PanelError(explain(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(key.lower(), cls.model_fields, n=1, cutoff=0.7)
                known = ", ".join(n for n, field in cls.model_fields.items() if not field.exclude)
                fix = f"Did you mean `{close[0]}`?" if close else f"Known keys: {known}."
                raise PanelError(f"unknown key `{key}`. {fix}")
        return data


def explain(error: ValidationError) -> str:
    """The first fault, with the path to it. Values are left out, as one may be a key."""
    fault = error.errors(include_input=False)[0]
    steps = (f"#{step + 1}" if isinstance(step, int) else step for step in fault["loc"])
    place = " ".join(steps)
    if fault["type"] == "missing":
        return f"`{place}` is required."
    message = fault["msg"].removeprefix("Value error, ")
    if fault["type"] == "int_type":
        message += ", with no quotes or decimal point"
    return one_line(f"{place}: {message}" if place else message)


def check_url(address: str) -> None:
    url = urlsplit(address)
    if url.scheme not in ("http", "https") or not url.hostname:
        raise PanelError("a URL must start with http:// or https:// and name a host.")
    if url.username or url.password or url.query:
        raise PanelError(
            "a URL is stored with the run, so it can't hold a password or query. "
            "Put the key in a variable and name it in `api_key_env`."
        )


def presets(kind: str) -> list[str]:
    folder = files(__package__).joinpath("presets", f"{kind}s")
    return sorted(file.name.removesuffix(".toml") for file in folder.iterdir())


def read_definition(source: Source, kind: str) -> dict[str, Any]:
    """The keys of a preset or TOML file, named after it unless it names itself."""
    path = Path(source).expanduser()
    if isinstance(source, str) and source in presets(kind):
        data = files(__package__).joinpath("presets", f"{kind}s", f"{source}.toml").read_bytes()
    elif not path.is_file():
        raise PanelError(
            f"There is no {kind} `{source}`. Give a TOML file or one of: "
            f"{', '.join(presets(kind))}."
        )
    else:
        data = read_file(path, kind)
    try:
        keys = {"name": path.stem, **tomllib.loads(text := decode(data, str(source)))}
    except tomllib.TOMLDecodeError as error:
        raise PanelError(f"{source} is not valid TOML: {error}.{_lookalike(text, error)}") from None
    except InputError as error:
        raise PanelError(str(error)) from None
    admit_servers(path, data, keys)
    if isinstance(calibration := keys.get("calibration"), str):
        keys["calibration"] = path.parent / Path(calibration).expanduser()
    return keys


def read_file(path: Path, kind: str) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise PanelError(f"{path} is larger than the limit of 1 MB for a {kind} file.")
        return path.read_bytes()
    except OSError as error:
        raise PanelError(f"Can't read {path}: {error.strerror}.") from None


def _lookalike(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Names a no-break space or curly quote at the fault, which looks right in an editor."""
    if place := re.search(r"line (\d+), column (\d+)", str(error)):
        line = text.split("\n")[int(place[1]) - 1]
        if not (found := line[int(place[2]) - 1 :][:1]).isascii():
            return f" Retype the {unicodedata.name(found, 'character').lower()} there."
    return ""
