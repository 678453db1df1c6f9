"""The text of a PDF, read by PDFium."""

import re
from contextlib import closing
from threading import Lock
from typing import Any

from harvest.errors import HarvestError
from harvest.extract.document import Document, Section
from harvest.extract.markup import one_line, printable

MAX_PAGES = 10_000
MAX_CHARACTERS = 20_000_000

# PDFium may be used by one thread at a time, even for different files.
_PDFIUM = Lock()
# What PDFium puts in the place of a hyphen that broke a word at the end of a line
_HYPHENATION = re.compile("[\ufffe\x02](?:\r\n)?")
_MAX_TITLE = 200


def read_pdf(body: bytes) -> Document:
    """One section for each page that has text. Raises HarvestError if there is none to be read."""
    import pypdfium2

    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(body)) as pdf:
            sections = _read_pages(pdf)
            title, subject, keywords = (_metadata(pdf, key) for key in ("Title", "Subject", "Keywords"))
    except pypdfium2.PdfiumError as error:
        if re.search("password|security", str(error), re.IGNORECASE):
            raise HarvestError("the PDF is encrypted") from error
        raise HarvestError("the PDF is broken") from error
    if not sections:
        raise HarvestError("the PDF has no text; it may be scanned")
    title = title or one_line(sections[0].text.partition("\n")[0])
    return Document(title[:_MAX_TITLE], subject, keywords, "\n".join(each.text for each in sections), sections=sections)


def _read_pages(pdf: Any) -> list[Section]:
    if len(pdf) > MAX_PAGES:
        raise HarvestError(f"the PDF has more than {MAX_PAGES:,} pages")
    sections, characters = [], 0
    for number in range(len(pdf)):
        with closing(pdf[number]) as page, closing(page.get_textpage()) as text_page:
            characters += text_page.count_chars()
            if characters > MAX_CHARACTERS:
                raise HarvestError(f"the PDF has more than {MAX_CHARACTERS:,} characters")
            text = printable(_HYPHENATION.sub("", text_page.get_text_range()).replace("\r\n", "\n")).strip()
        if text:
            sections.append(Section("", f"page={number + 1}", 0, text))
    return sections


def _metadata(pdf: Any, key: str) -> str:
    try:
        return one_line(printable(pdf.get_metadata_value(key)))
    except UnicodeError:
        return ""
