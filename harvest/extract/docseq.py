"""Reading a stream of NexTrieve documents: bare or wrapped, from one run or several joined."""

import codecs
import re
from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from harvest.errors import HarvestError
from harvest.extract.document import Document
from harvest.extract.markup import escape, escape_attribute, one_line
from harvest.extract.ntv import codec_for
from harvest.extract.text import decode

MAX_DOCUMENT_SIZE = 200_000_000
MAX_DEPTH = 100

_CHUNK = 65_536
_CONTAINER = "ntv:docseq"
_ROOT = "harvest-stream"
_DECLARATION = re.compile(r"\ufeff?<\?xml(?=\s)")


def read_documents(stream: BinaryIO, name: str, default_encoding: str = "utf-8") -> Iterator[Element]:
    """Each <document> of the stream. All of it is parsed inside one element, where XML allows no DTD."""
    reader, text = _Reader(), ""
    try:
        reader.feed(f"<{_ROOT}>")
        for text in _decode(stream, default_encoding):
            # Joined runs repeat their declaration, which is harmless as an ordinary processing instruction.
            yield from reader.feed(_DECLARATION.sub("<?ntv", text) if "<?xml" in text else text)
        if reader.depth or reader.containers:
            raise ValueError("the XML ends in the middle")
        yield from reader.feed(f"</{_ROOT}>", final=True)
    except expat.ExpatError as error:
        yield from reader.documents
        hint = "; no DOCTYPE is accepted, and HTML goes to html2ntvml" if "<!doctype" in text.lower() else ""
        raise HarvestError(f"{name}:{error.lineno}: malformed XML: {expat.ErrorString(error.code)}{hint}") from error
    except UnicodeDecodeError as error:
        raise HarvestError(f"{name}: the bytes are not {error.encoding}; declare their encoding") from error
    except ValueError as error:
        yield from reader.documents
        raise HarvestError(f"{name}:{reader.parser.CurrentLineNumber}: {error}") from error


def _decode(stream: BinaryIO, default_encoding: str) -> Iterator[str]:
    """The stream as text, in pieces that never cut a declaration in two."""
    data = stream.read(_CHUNK)
    encoding = decode(data[:200].partition(b"<document")[0], default=codec_for(default_encoding))[0]
    decoder = codecs.getincrementaldecoder(encoding)()
    held = ""
    while data:
        text = held + decoder.decode(data)
        cut = text.rfind("<", -6)
        text, held = (text, "") if cut < 0 else (text[:cut], text[cut:])
        yield text
        data = stream.read(_CHUNK)
    yield held + decoder.decode(b"", final=True)


class _Reader:
    def __init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start
        self.parser.EndElementHandler = self._end
        self.parser.CharacterDataHandler = self._text
        self.documents: list[Element] = []
        self.depth = 0
        self.containers = 0
        self._size = 0
        self._builder = TreeBuilder()

    def feed(self, text: str, final: bool = False) -> list[Element]:
        self._size += len(text)
        if self._size > MAX_DOCUMENT_SIZE:
            raise ValueError(f"a document is longer than {MAX_DOCUMENT_SIZE:,} characters")
        self.parser.Parse(text, final)
        documents, self.documents = self.documents, []
        return documents

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if self.depth >= MAX_DEPTH:
            raise ValueError(f"elements are nested more than {MAX_DEPTH} deep")
        if self.depth or tag == "document":
            self.depth += 1
            self._builder.start(tag, attributes)
        elif tag == _CONTAINER:
            self.containers += 1
        elif tag != _ROOT:
            raise ValueError(f"<{tag}> where a <document> or <{_CONTAINER}> should be")

    def _end(self, tag: str) -> None:
        if self.depth:
            self.depth -= 1
            self._builder.end(tag)
            if not self.depth:
                self.documents.append(self._builder.close())
                self._builder, self._size = TreeBuilder(), 0
        elif tag == _CONTAINER:
            self.containers -= 1

    def _text(self, text: str) -> None:
        if self.depth:
            self._builder.data(text)
        elif stray := text.strip("\ufeff \t\r\n"):
            raise ValueError(f"text outside any <document>: {one_line(stray)[:40]!r}")


def to_xml(element: Element) -> str:
    attributes = "".join(f' {name}="{escape_attribute(value)}"' for name, value in element.items())
    content = escape(element.text or "") + "".join(to_xml(child) + escape(child.tail or "") for child in element)
    return f"<{element.tag}{attributes}>{content}</{element.tag}>"


def to_document(element: Element) -> tuple[str, Document]:
    """The filename and the texts. An unknown text type counts as body, as it does for NexTrieve."""
    typed: dict[str, list[str]] = {"title": [], "description": [], "keywords": []}
    body: list[str] = []
    for text in element.iterfind("text"):
        body.append(text.text or "")
        for child in text:
            typed.get(child.tag, body).append("".join(child.itertext()))
            body.append(child.tail or "")
    title, description, keywords = (one_line(" ".join(parts)) for parts in typed.values())
    title = title or one_line(element.findtext("attributes/title", ""))
    filename = element.findtext("attributes/filename", "").strip()
    return filename, Document(title, description, keywords, "\n".join(body).strip())
