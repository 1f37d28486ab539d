"""`moot allow` and `moot deny`: whether a file's settings and programs may be used."""

import json
import tomllib
from argparse import Namespace
from pathlib import Path

from moot import settings
from moot.errors import InputError
from moot.panel.programs import action_of, servers_in
from moot.settings import approval, env_file
from moot.settings.services import SERVICES
from moot.text import decode, is_secret_name, one_line, printable, redact


def allow(options: Namespace) -> int:
    path = _file(options)
    if path.name != env_file.NAME:
        return _allow_programs(path)
    values = env_file.parse(content := approval.read_file(path))
    approval.record_verdict(path, content, "allowed")
    print(printable(f"Allowed {path}, until it changes. moot takes from it:"))
    known = {*settings.NAMES, *(name for service in SERVICES for name in service.variables)}
    for name, value in values.items():
        if name in known:
            shown = "[hidden]" if is_secret_name(name) else one_line(redact(value), 200)
            print(printable(f"  {name}={shown}"))
    if others := [name for name in values if name not in known]:
        print(printable(f"Not used, unless `api_key_env` names one: {', '.join(others)}"))
    return 0


def _allow_programs(path: Path) -> int:
    text = decode(content := approval.read_file(path), str(path))
    try:
        data = json.loads(text) if text.lstrip().startswith("{") else tomllib.loads(text)
    except (ValueError, RecursionError):
        raise InputError(f"{path} is not a panel, a workflow or a calibration.") from None
    if not (actions := dict.fromkeys(map(action_of, servers_in(data)))):
        print(printable(f"{path} starts no program, so it needs no approval."))
        return 0
    approval.record_verdict(path, content, "allowed")
    print(printable(f"Allowed {path}, until it changes. It may:"))
    for action in actions:
        print(printable(f"  {one_line(action)}"))
    return 0


def deny(options: Namespace) -> int:
    approval.record_verdict(path := _file(options), b"", "denied")
    what = "read" if path.name == env_file.NAME else "start the programs of"
    print(printable(f"moot will not {what} {path}, until you run `moot allow`."))
    return 0


def _file(options: Namespace) -> Path:
    path = Path(options.folder).expanduser().absolute()
    path = path if path.name == env_file.NAME or path.is_file() else path / env_file.NAME
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name a panel file, or a folder with a `.env`.")
    return path
