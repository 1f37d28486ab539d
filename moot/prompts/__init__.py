"""moot's own words to a model, one file for each phase or part of a prompt."""

from functools import cache
from importlib.resources import files
from string import Template


def instruction(name: str, package: str | None = None, /, **variables: object) -> str:
    """The text of a file, here or in another package. A missing variable raises."""
    return _template(package or __name__, name).substitute(variables).strip()


@cache
def _template(package: str, name: str) -> Template:
    return Template(files(package).joinpath(f"{name}.md").read_text(encoding="utf-8"))
