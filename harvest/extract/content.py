"""The main content of a page, as HTML that can be shown elsewhere.

The markup tells what is a menu, a sidebar or an edit link, and on a manual or a wiki all else is content.
A news page also holds teasers, adverts and comments that no markup gives away, so there an article extractor decides.
"""

import re

from turbohtml import Document as Tree
from turbohtml import E, Element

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
from harvest.extract.text import parse_tree, plain_text
from harvest.extract.threads import thread_in
from harvest.extract.urls import join
from harvest.extract.widgets import flatten_widgets

_ARTICLE_SIGNS = (
    'meta[property="og:type" i][content*="article" i], meta[name="og:type" i][content*="article" i], '
    'meta[property^="article:" i], [itemprop~="articleBody" i], [itemprop~="datePublished" i], '
    ".hentry, .h-entry, article time"
)
_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w+)"')
_ARTICLE_TYPE = re.compile(r"(?:Article|Posting)\b")
_PART = re.compile(r"(?:/|[?&](?:page|paged|part|seite)=)(\d\d?)/?$")
_MIN_SHARE = 0.2  # of what the markup alone takes for content
_SHORT = 1000  # characters
_THREAD_TYPE = re.compile("DiscussionForumPosting|QAPage")


def clean_html(html: str, url: str) -> str:
    """A piece of HTML from the page at `url`, without scripts, with absolute links and pictures that load."""
    body = parse_tree(f"<body>{html}").find("body")
    if body is None:
        return ""
    flatten_widgets(body, url)
    return cleaned(body, url)


def main_html(html: str, url: str) -> str:
    """The page without its menus, sidebars and edit links, cleaned like `clean_html`."""
    return _main_html(html, url, may_be_article=True)


def _main_html(html: str, url: str, *, may_be_article: bool) -> str:
    tree = parse_tree(html)
    base = base_of(tree, url)
    body = tree.find("body")
    if body is None:
        return ""
    types = _declared_types(tree)
    is_article = may_be_article and bool(tree.select_one(_ARTICLE_SIGNS) or _ARTICLE_TYPE.search(types))
    flatten_widgets(body, url)
    drop_hidden(body)
    signs_of_a_manual = [drop_edit_links(body), drop_permalinks(body), tree.select_one("link[rel~=edit]")]
    root = _marked_main(body)
    is_thread = bool(_THREAD_TYPE.search(types))
    # A product's reviews look like a thread too.
    if (is_thread or "Product" not in types) and (
        thread := thread_in(_only(body, MAIN) or body, is_declared=is_thread)
    ):
        return cleaned(thread, base)
    if is_article and not any(signs_of_a_manual):
        from harvest.extract.article import article_in

        following = _link_to_next_part(body, url, base)
        # On a short page the extractor falls back on all text.
        drop_landmarks(body)
        size = size_of(body)
        if article := article_in(body):
            # On a page of many short parts, the extractor may settle on one of them.
            whole = (
                _main_html(html, url, may_be_article=False) if size_of(article) < min(_MIN_SHARE * size, _SHORT) else ""
            )
            if size_of(article) < _MIN_SHARE * len(plain_text(whole).replace(" ", "")):
                return whole
            if following and article not in following.ancestors:
                article.append(E.p(following))
            return cleaned(article, base)
    drop_navigation(root)
    return cleaned(root, base)


def split_off_next_part(content: str, url: str) -> tuple[str, str]:
    """The main content of the page at `url` without its link to the next part, and that part's URL or ""."""
    body = parse_tree(f"<body>{content}").find("body")
    if not (body and (link := _link_to_next_part(body, url, url))):
        return content, ""
    link.extract()
    return cleaned(body, url), link.attr("href") or ""


def _link_to_next_part(body: Element, url: str, base: str) -> Element | None:
    """One to the article's own URL with the next page number."""
    # A number at the end of the URL may be that of a part, or the article's own.
    for address, number in (_part_of(url), (url.rstrip("/"), 1)):
        for link in body.select(f"a:is([href$='{number + 1}'], [href$='{number + 1}/'])"):
            is_numbered = str(number + 1) in link.text and size_of(link) < 12
            if is_numbered and _part_of(join(base, link.attr("href") or "")) == (address, number + 1):
                return link
    return None


def _part_of(url: str) -> tuple[str, int]:
    found = _PART.search(url)
    return (url[: found.start()].rstrip("/"), int(found[1])) if found else (url.rstrip("/"), 1)


def _declared_types(tree: Tree) -> str:
    """What the page's JSON-LD and microdata say that it holds."""
    descriptions = " ".join(each.text for each in tree.select('script[type="application/ld+json" i]'))
    threads = tree.select("[itemtype*=Forum], [itemtype*=QAPage]")
    return " ".join([*_TYPE.findall(descriptions), *(each.attr("itemtype") or "" for each in threads)])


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
