"""The main content of a page, as HTML that can be shown elsewhere."""

from harvest.extract.cleaning import cleaned
from harvest.extract.links import base_of
from harvest.extract.text import parse_tree


def clean_html(html: str, url: str) -> str:
    """A piece of HTML from the page at `url`, without scripts, with absolute links and pictures that load."""
    body = parse_tree(f"<body>{html}").find("body")
    return cleaned(body, url) if body else ""


def main_html(html: str, url: str) -> str:
    """The page without its menus, sidebars and edit links, cleaned like `clean_html`."""
    tree = parse_tree(html)
    base = base_of(tree, url)
    tree.remove("nav, [role=navigation]")
    root = tree.select_one("main, [role=main]") or tree.select_one("article") or tree.find("body")
    return cleaned(root, base) if root else ""
