"""The parts of an Office file and their XML, as all three readers walk them."""

from collections.abc import Iterator
from typing import Any

from docx.oxml.parser import parse_xml

from moot.errors import InputError


def too_large(name: str) -> InputError:
    return InputError(f"{name} unpacks to more than can be read. Split it.")


def xml(part: Any) -> Any:
    return part.element if hasattr(part, "element") else parse_xml(part.blob)


def related(part: Any, *kinds: str) -> Iterator[Any]:
    """The parts that `part` refers to, by the last word of the relationship's type."""
    for link in part.rels.values():
        if not link.is_external and link.reltype.rpartition("/")[2] in kinds:
            yield link.target_part


def linked(part: Any, element: Any) -> Any:
    """The part that an element's r:id names."""
    return part.related_parts["".join(v for k, v in element.items() if k.endswith("}id"))]


def children(element: Any) -> Iterator[tuple[str, Any]]:
    """Children by local name, which is the same in Office's strict and transitional formats."""
    for child in element.iterchildren("*"):
        tag = child.tag.rpartition("}")[2]
        # A fallback repeats the content before it, for older versions of Office.
        if tag != "Fallback" or not any(t.text for t in element[0].iter("{*}t")):
            yield tag, child
