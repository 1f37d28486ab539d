"""Looks a variable up in the environment and then in `.env`, keeping each key with its address."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from moot.errors import SetupError
from moot.settings.env_file import EnvFile
from moot.settings.services import SERVICES, Service
from moot.text import hide, is_secret_name

_file = EnvFile()
# What was put in the environment for a library to find: the value, and the one before it.
_exported: dict[str, tuple[str, str | None]] = {}


def use(file: EnvFile, own_names: Collection[str] = ()) -> None:
    """Take settings from `file` from now on. Raises `InputError` if it needs approval."""
    global _file
    if file == _file:
        return
    _file = EnvFile()
    for name in list(_exported):
        if (before := _in_environment(name)) is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = before
        del _exported[name]
    known = {*own_names, *(name for service in SERVICES for name in service.variables)}
    file.check([it for it in file.values if it in known and not _in_environment(it)], os.environ)
    hide(value for name, value in file.values.items() if is_secret_name(name))
    _file = file
    try:
        wanted = {
            name: value
            for service in SERVICES
            for name, value in _from_file(service, with_key=service.exported).items()
        }
    except SetupError:
        _file = EnvFile()
        raise
    for name, value in wanted.items():
        _exported[name] = value, os.environ.get(name)
        os.environ[name] = value


def unset(name: str) -> None:
    """Do without a variable in this process, wherever it is set."""
    global _file
    os.environ.pop(name, None)
    _file = replace(_file, values={it: value for it, value in _file.values.items() if it != name})


def setting(name: str) -> str | None:
    """A variable's value; an empty one counts as unset."""
    if value := _in_environment(name):
        return value
    if name in _file.values:
        _file.check_is_own()
    return _file.values.get(name)


def credentials(
    keys: Sequence[str], addresses: Sequence[str] = ()
) -> tuple[str | None, str | None]:
    """A provider's key and the address that it goes to, each from the first variable that is set.

    The environment wins over `.env`, but an address in `.env` gets only a key from there, and
    that key goes to no other address. Raises `SetupError` if that leaves the only key unused.
    """
    key, address = (_first(map(_in_environment, names)) for names in (keys, addresses))
    file_key, file_address = (_first(map(_file.values.get, names)) for names in (keys, addresses))
    if file_address and not address:
        if not _file.is_allowed:
            raise _file.refusal(f"it sets {' or '.join(addresses)}")
        if key and not file_key:
            raise _unpaired(keys, addresses, "the environment", ".env")
        key, address = file_key, file_address
    elif file_key and not key:
        _file.check_is_own()
        if file_address not in (None, address):
            raise _unpaired(keys, addresses, ".env", "the environment")
        key = file_key
    hide([key] if key else [])
    return key, address


def environment_for_child(services: Iterable[Service], names: Iterable[str]) -> dict[str, str]:
    """The environment as moot found it, and from `.env` only these services and variables."""
    child = {name: value for name in list(os.environ) if (value := _as_found(name)) is not None}
    for service in services:
        child |= _from_file(service, with_key=True)
    return child | {name: value for name in names if (value := setting(name))}


def _from_file(service: Service, with_key: bool) -> dict[str, str]:
    """What `.env` adds to the environment of a library that reads the service's variables."""
    values = _file.values
    added = {it: values[it] for it in service.options if it in values and not _in_environment(it)}
    if with_key and not values.keys().isdisjoint((*service.keys, *service.addresses)):
        key, address = credentials(service.keys, service.addresses)
        for names, value in ((service.keys, key), (service.addresses, address)):
            if value and value != _first(map(_in_environment, names)):
                # A library may prefer any of the names, so none may keep another value.
                added |= {it: value for it in names if it in values or _in_environment(it)}
    return added


def _as_found(name: str) -> str | None:
    value = os.environ.get(name)
    ours, before = _exported.get(name, (None, None))
    return before if value == ours else value


def _in_environment(name: str) -> str | None:
    return (_as_found(name) or "").strip() or None


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)


def _unpaired(
    keys: Sequence[str], addresses: Sequence[str], key_place: str, address_place: str
) -> SetupError:
    key, address = (next(filter(setting, names)) for names in (keys, addresses))
    return SetupError(
        f"{key} in {key_place} was not meant for the {address} in {address_place}, so it is not "
        "sent there. Set both in one place."
    )
