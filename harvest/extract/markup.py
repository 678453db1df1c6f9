"""Text on its way into XML or HTML, where it must stay text."""

import re

_CONTROLS = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_CONTROLS_TO_SPACES = bytes(0x20 if byte < 0x20 and byte not in b"\t\n" else byte for byte in range(256))


def without_controls(text: str) -> str:
    """With a space for each character that could start an escape sequence on a terminal."""
    return _CONTROLS.sub(" ", text)


def printable(text: str) -> str:
    """Text without controls, and without the other characters that XML 1.0 forbids."""
    clean = text.encode(errors="replace").translate(_CONTROLS_TO_SPACES, b"\0").decode()
    return clean if clean.isascii() and "\x7f" not in clean else re.sub("[\ufffe\uffff]", "", without_controls(clean))


def escape(text: str) -> str:
    return printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_attribute(text: str) -> str:
    return escape(text).replace('"', "&quot;").replace("'", "&#39;")


def one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if line.isprintable() else " ".join(without_controls(line).split())


def text_as_html(text: str) -> str:
    paragraphs = (escape(each.strip()).replace("\n", "<br>") for each in re.split(r"\n\s*\n", text.strip()))
    return "".join(f"<p>{each}</p>" for each in paragraphs if each)
