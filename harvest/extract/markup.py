"""Text on its way into XML or HTML, where it must stay text."""

_CONTROLS_TO_SPACES = bytes(0x20 if byte < 0x20 and byte not in b"\t\n" else byte for byte in range(256))


def printable(text: str) -> str:
    """Text without the characters that XML 1.0 forbids. Bytes translate several times faster than a str."""
    clean = text.encode(errors="replace").translate(_CONTROLS_TO_SPACES, b"\0").decode()
    return clean.replace("\ufffe", "").replace("\uffff", "")


def escape(text: str) -> str:
    return printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def escape_attribute(text: str) -> str:
    return escape(text).replace('"', "&quot;").replace("'", "&#39;")


def one_line(text: str) -> str:
    return " ".join(text.split())
