"""The main content of a page as Markdown."""

from turbohtml import Markdown

from harvest.extract.content import main_html
from harvest.extract.text import parse_tree

_STYLE = Markdown(tables=Markdown.Tables(cell_blocks="text"))


def main_markdown(html: str, url: str) -> str:
    return as_markdown(main_html(html, url))


def as_markdown(html: str) -> str:
    return parse_tree(f"<body>{html}").to_markdown(_STYLE)
