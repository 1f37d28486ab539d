"""moot's own words to a model, one file for each phase or part of a prompt."""

from functools import cache
from importlib.resources import files
from string import Template


def instruction(name: str, **variables: object) -> str:
    """The text of a file. A missing variable raises."""
    return _template(name).substitute(variables).strip()


@cache
def _template(name: str) -> Template:
    return Template(files(__name__).joinpath(f"{name}.md").read_text(encoding="utf-8"))
