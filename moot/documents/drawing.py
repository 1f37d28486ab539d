"""The text of the shapes, tables and charts that slides and sheets are drawn with."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from moot.documents import marks
from moot.documents.office_parts import children, linked, xml

_NOT_TEXT = {
    "blip": marks.PICTURE,
    "oleObj": marks.EMBEDDED_FILE,
    "videoFile": marks.EMBEDDED_FILE,
    "audioFile": marks.EMBEDDED_FILE,
}


def drawn_lines(part: Any) -> Iterator[str]:
    """One line for each paragraph, table row or chart series, hidden or not."""
    return _Drawing(part).lines(xml(part))


class _Drawing:
    def __init__(self, part: Any) -> None:
        self._part = part
        self._charts: set[Any] = set()

    def lines(self, element: Any) -> Iterator[str]:
        for tag, child in children(element):
            if tag == "p":
                if (text := "".join(_runs(child))).strip():
                    yield _indent(child) + text.rstrip()
            elif tag == "tr":
                cells = [" ".join(self.lines(cell)) for cell in child.iterchildren("{*}tc")]
                if any(cells):
                    yield marks.CELL_SEPARATOR.join(cells)
            elif tag == "cNvPr":
                yield from (f"[{it}]" for it in (child.get("title"), child.get("descr")) if it)
            elif tag in _NOT_TEXT:
                yield marks.unread(_NOT_TEXT[tag])
            elif tag == "chart":
                # Once each, or a small file could have one large chart parsed without end.
                if (chart := linked(self._part, child)) not in self._charts:
                    self._charts.add(chart)
                    yield from _chart(xml(chart))
            else:
                yield from self.lines(child)


def _indent(paragraph: Any) -> str:
    properties = paragraph.find("{*}pPr")
    return "" if properties is None else "  " * min(int(properties.get("lvl", 0)), 8)


def _runs(element: Any) -> Iterator[str]:
    for tag, child in children(element):
        if tag == "t":
            yield _formatted(child.text or "", element.find("{*}rPr"))
        elif tag == "br":
            yield "\n"
        else:
            yield from _runs(child)


def _formatted(text: str, properties: Any) -> str:
    if properties is None or not text.strip():
        return text
    if float(properties.get("baseline", "0").rstrip("%")) > 0:
        text = f"^{text}"
    return text if properties.get("strike", "noStrike") == "noStrike" else f"~~{text}~~"


def _chart(root: Any) -> list[str]:
    """The titles and the numbers, if the file keeps a copy of them with the chart."""
    titles = ("".join(_runs(title)) for title in root.iter("{*}title"))
    series = [line for it in root.iter("{*}ser") if (line := _series(it))]
    heading = f"[Chart] {'; '.join(filter(None, titles))}".strip()
    return [heading, *(series or [marks.unread(marks.CHART)])]


def _series(series: Any) -> str:
    def points(*tags: str) -> dict[str, str]:
        found = (it for tag in tags for it in series.iterfind(f"{{*}}{tag}//{{*}}pt"))
        # Categories on several levels share an index, and the innermost comes first.
        levels = defaultdict(list)
        for point in found:
            levels[point.get("idx")].append(point.findtext("{*}v") or "")
        return {index: " ".join(reversed(words)) for index, words in levels.items()}

    labels, values = points("cat", "xVal"), points("val", "yVal")
    pairs = [f"{labels[at]}: {value}" if at in labels else value for at, value in values.items()]
    name = series.findtext("{*}tx//{*}v") or "Series"
    return marks.CELL_SEPARATOR.join([name, *pairs]) if pairs else ""
