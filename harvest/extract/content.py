"""The main content of a page, as HTML that can be shown elsewhere.

The markup tells what is a menu, a sidebar or an edit link, and on a manual or a wiki all else is content.
A news page also holds teasers, adverts and comments that no markup gives away, so there an article extractor decides.
"""

import re

from turbohtml import Document as Tree
from turbohtml import Element

from harvest.extract.cleaning import cleaned
from harvest.extract.links import base_of
from harvest.extract.navigation import (
    MAIN,
    drop_edit_links,
    drop_hidden,
    drop_landmarks,
    drop_navigation,
    drop_permalinks,
    size_of,
)
from harvest.extract.text import parse_tree

_ARTICLE_SIGNS = (
    'meta[property="og:type" i][content*="article" i], meta[name="og:type" i][content*="article" i], '
    'meta[property^="article:" i], [itemprop~="articleBody" i], [itemprop~="datePublished" i], '
    ".hentry, .h-entry, article time"
)
_ARTICLE_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"\w*(?:Article|Posting)"')


def clean_html(html: str, url: str) -> str:
    """A piece of HTML from the page at `url`, without scripts, with absolute links and pictures that load."""
    body = parse_tree(f"<body>{html}").find("body")
    return cleaned(body, url) if body else ""


def main_html(html: str, url: str) -> str:
    """The page without its menus, sidebars and edit links, cleaned like `clean_html`."""
    tree = parse_tree(html)
    base = base_of(tree, url)
    body = tree.find("body")
    if body is None:
        return ""
    is_article = _calls_itself_an_article(tree)
    drop_hidden(body)
    signs_of_a_manual = [drop_edit_links(body), drop_permalinks(body), tree.select_one("link[rel~=edit]")]
    root = _marked_main(body)
    if is_article and not any(signs_of_a_manual):
        from harvest.extract.article import article_in

        # On a short page the extractor falls back on all text.
        drop_landmarks(body)
        if article := article_in(body):
            return cleaned(article, base)
    drop_navigation(root)
    return cleaned(root, base)


def _calls_itself_an_article(tree: Tree) -> bool:
    descriptions = tree.select('script[type="application/ld+json" i]')
    return bool(tree.select_one(_ARTICLE_SIGNS)) or any(_ARTICLE_TYPE.search(each.text) for each in descriptions)


def _marked_main(body: Element) -> Element:
    root = _only(body, MAIN) or body
    article = _only(root, "article")
    # A lone <article> may also be a teaser, or leave the page's title out.
    if article and 2 * size_of(article) > size_of(root) and (article.select_one("h1") or not root.select_one("h1")):
        return article
    return root


def _only(root: Element, selector: str) -> Element | None:
    found = root.select(f":is({selector}):not(:is({selector}) *)")
    return found[0] if len(found) == 1 and size_of(found[0]) else None
