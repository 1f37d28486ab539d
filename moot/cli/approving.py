"""`moot allow` and `moot deny`: whether a file's settings may be used."""

from argparse import Namespace
from pathlib import Path

from moot import settings
from moot.errors import InputError
from moot.settings import approval, env_file
from moot.settings.services import SERVICES
from moot.text import is_secret_name, one_line, printable, redact


def allow(options: Namespace) -> int:
    path = _file(options)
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


def deny(options: Namespace) -> int:
    approval.record_verdict(path := _file(options), b"", "denied")
    print(printable(f"moot will not read {path}, until you run `moot allow`."))
    return 0


def _file(options: Namespace) -> Path:
    path = Path(options.folder).expanduser().absolute()
    path = path if path.name == env_file.NAME else path / env_file.NAME
    if not path.is_file():
        raise InputError(f"There is no file {path}. Name the folder that holds a `.env`.")
    return path
