"""A script: a PDF on standard input, its pages as JSON on standard output.

It imports nothing from moot, so that it starts quickly.
"""

import ctypes
import json
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

# Wider than any page, so that text placed outside the page is read too.
_FAR = 1e9
# A scan may carry this much real text: a page number, a scanner's stamp.
_STAMP_LENGTH = 80
# Points each way that a slanted or curved line covers, if it is more than a bullet or a corner.
_DRAWN_SIZE = 12
# PDFium's stand-in for a hyphen at the end of a line.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]")
_SPLIT_WORD = re.compile(r"(?<=[^\W\d])[\x02\ufffe](?=[^\W\d])")


def main(max_memory: int, max_characters: int) -> None:
    # Windows has no such limit, and macOS may refuse it.
    with suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (max_memory, max_memory))
    try:
        with closing(pdfium.PdfDocument(sys.stdin.buffer.read())) as document:
            print(json.dumps({"pages": list(_pages(document, max_characters))}))
    except pdfium.PdfiumError as error:
        locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        print(json.dumps({"error": "encrypted" if locked else "damaged"}))


def _pages(document: Any, characters_left: int) -> Iterator[tuple[str, bool, bool]]:
    """Each page's text, and whether it is or has a picture, until the text passes the limit."""
    document.init_forms()
    for page in document:
        with closing(page):
            text = _page_text(page)
            yield text, _is_picture(page, text), _has_picture(page)
        if (characters_left := characters_left - len(text)) < 0:
            return


def _page_text(page: Any) -> str:
    with closing(page.get_textpage()) as textpage:
        body = textpage.get_text_bounded(-_FAR, -_FAR, _FAR, _FAR)
    body = _LINE_END_HYPHEN.sub("-", _SPLIT_WORD.sub("", body))
    return "\n".join([body, *filter(None, _annotations(page))]).strip()


def _is_picture(page: Any, text: str) -> bool:
    if not text:
        # Drawings count as well: some exporters turn letters into outlines.
        return any(item.type != raw.FPDF_PAGEOBJ_TEXT for item in page.get_objects())
    if len(text) > _STAMP_LENGTH:
        return False
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > page.get_width() * page.get_height() / 3)


def _has_picture(page: Any) -> bool:
    """An image or a drawing. Upright lines and boxes don't count, since tables are made of them."""
    kinds = [raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_PATH]
    return any(
        item.type == raw.FPDF_PAGEOBJ_IMAGE or _is_drawing(item) for item in page.get_objects(kinds)
    )


def _is_drawing(path: Any) -> bool:
    x, y = ctypes.c_float(), ctypes.c_float()
    last_x = last_y = slant = 0.0
    for index in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_MOVETO:
            slant += min(abs(x.value - last_x), abs(y.value - last_y))
        last_x, last_y = x.value, y.value
    return slant > _DRAWN_SIZE


def _annotations(page: Any) -> Iterator[str]:
    """Comments and filled-in form fields, which are no part of a page's own text."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        try:
            kind = raw.FPDFAnnot_GetSubtype(annotation)
            if kind == raw.FPDF_ANNOT_WIDGET and page.formenv:
                field = (page.formenv, annotation)
                if value := _string(raw.FPDFAnnot_GetFormFieldValue, *field):
                    yield f"{_string(raw.FPDFAnnot_GetFormFieldName, *field)}: {value}"
            elif kind != raw.FPDF_ANNOT_POPUP:  # A popup repeats its parent's comment.
                yield _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        finally:
            raw.FPDFPage_CloseAnnot(annotation)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    """Call one of PDFium's string getters: once for the size, then for the UTF-16 text."""
    size = getter(*arguments, None, 0)
    buffer = (ctypes.c_ushort * (size // 2))()
    getter(*arguments, buffer, size)
    return bytes(buffer)[:-2].decode("utf-16-le", errors="replace")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
