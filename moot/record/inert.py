"""Outside text as Markdown that reads as it was written, and can't load, link or run anything."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from moot.text import one_line

_PARSER = MarkdownIt("commonmark", {"html": False})
_CODE_SPAN = r"(?<![`\\])(?P<ticks>`+)(?!`)[^|]+?(?<!`)(?P=ticks)(?!`)"
# Emphasis counts only around whole words, so `12*15*10` and `__init__.py` are not emphasis.
_EMPHASIS = r"(?<![\w*])(?P<stars>\*{1,3})(?P<stressed>[^\s*](?:[^*]*[^\s*])?)(?P=stars)(?![\w*])"
_SPECIAL = r"""
    \\(?=[!-/:-@\[-`{-~]|$) | [`~$] | (?<=\S)\*|\*(?=\S) | (?<![^\W_])_|_(?![^\W_])
  | <(?=[A-Za-z/!?]|[^\s<>]*>) | &(?=\#?\w+;) | \](?=\s*[(:\[])
"""
_INLINE = re.compile(f"{_CODE_SPAN}|{_EMPHASIS}|(?P<special>{_SPECIAL})", re.VERBOSE)
_NUMBER_ALONE = re.compile(r"^(\s*\d+)([.)]\s*)$")
_BLOCK_START = re.compile(r"^(\d*)(?=(?<=\d)[.)](?:\s|$)|(?<!\d)(?:[-+*](?:\s|$)|[#>]|-{3}))")


def as_line(text: str) -> str:
    """For a heading or a list's item."""
    return _BLOCK_START.sub(r"\1\\", _inline(one_line(text)))


def as_body(text: str, top_level: int = 3) -> str:
    """Its lists, tables and code are kept, and its headings are put at `top_level` and below."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    shown = [_NUMBER_ALONE.sub(r"\1\\\2", _inline(line)) for line in lines]
    tokens = [it for it in _PARSER.parse("\n".join(shown)) if it.map]
    highest = min((int(it.tag[1]) for it in tokens if it.type == "heading_open"), default=0)
    for token in tokens:
        if token.type == "heading_open" and token.markup.startswith("#") and token.map:
            level = min(int(token.tag[1]) - highest + top_level, 6)
            shown[token.map[0]] = shown[token.map[0]].replace(token.markup, "#" * level, 1)
    for start, end, closing in _code_blocks(lines):
        shown[start:end] = [*lines[start : end - 1], lines[end - 1] + closing]
    body = "\n".join(shown).strip("\n")
    return body if _is_inert(body) else _fenced(text)


def _inline(text: str) -> str:
    def kept_or_escaped(found: re.Match[str]) -> str:
        if stars := found["stars"]:
            return f"{stars}{_inline(found['stressed'])}{stars}"
        return f"\\{found[0]}" if found["special"] else found[0]

    return _INLINE.sub(kept_or_escaped, text)


def _code_blocks(lines: list[str]) -> Iterator[tuple[int, int, str]]:
    """The lines of each, and the fence that it lacks if it would swallow the rest of the record."""
    for token in _PARSER.parse("\n".join([*lines, "", "end"])):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            yield start, min(end, len(lines)), f"\n{token.markup}" * (end > len(lines) + 1)


def _is_inert(body: str) -> bool:
    """The last word is a parser's, since what is code in one line may not be in a paragraph."""
    found: dict[str, object] = {}
    blocks = MarkdownIt("commonmark").enable("table").parse(body, found)
    kinds = {it.type for block in blocks for it in (block, *(block.children or ()))}
    return not (kinds & {"html_block", "html_inline", "link_open", "image"} or found)


def _fenced(text: str) -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}text\n{text}\n{fence}"
