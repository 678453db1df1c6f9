"""What a page's markup shows to be no content: menus, sidebars, footers, edit links."""

import re
from collections import Counter

from turbohtml import Element

HEADINGS = "h1, h2, h3, h4, h5, h6"

DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]"
_UNREAD = f"script, style, template, svg, select, textarea, input, {DIALOGS}"
_HIDDEN = (
    '[hidden]:not([hidden=until-found]), [style*="display:none" i], [style*="display: none" i], '
    ".sr-only, .visually-hidden, .visuallyhidden, .screen-reader-text, .modal, [popover], [role=menu], [role=tooltip]"
)
# Utility classes, unless another one shows the element on a wider screen
_HIDING_CLASS = re.compile(r"(?:^|\s)(?:(?:\w{1,2}-)?hidden|hide|d-none)(?!\S)")
_SHOWING_CLASS = re.compile(r"(?::|\bd-\w+-)(?:\w{1,2}-)?(?:block|flex|grid|inline|table)")
_SHOWN = "data-shown"
_LINE_NUMBERS = ".linenos, .lineno, .line-numbers-rows, td.gutter"
MAIN = "main, [role=main]"
LANDMARKS = "nav, search, [role]:is("
LANDMARKS += "[role=navigation], [role=search], [role=banner], [role=contentinfo], [role=complementary])"
CONTENTS = "div:is(#toc, .toc), ul.toc, [role=doc-toc]"
# Inside an article these hold its title, its byline or a footnote.
_LANDMARKS_OUTSIDE_ARTICLES = "header, footer, aside, #sidebar, .sidebar"
_TITLE = "h1:not(:has(a[href]))"  # one that is a link names the site
_SECTIONS = "section, [class^=sect], .chapter"
_PAGER_LINKS = "a:is([rel~=prev], [rel~=next], [rel~=up], [accesskey])"
_WRAPPERS = "div, table, tbody, tr, td, section, article, center, form"
_NAMED = f':is({_WRAPPERS}, ul, ol, p, aside, header, footer, a[href^="#"]):is([class], [id], [summary])'

_NAME_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
# Names that count for an element that is mostly links
_MENU_NAME = re.compile(
    r"\b(?:(?:top|side|sub|main|site|page)?(?:nav(?:igation|bar|box|links)?|menus?)|\w*sidebar|masthead|toolbar|"
    r"\w*tools|pagination|pager|share|sharing|social|related (?:posts|articles)|catlinks|skip|jump|ads?|promo)\b"
)
# Names that count for any short element
_NOTICE_NAME = re.compile(
    r"\b(?:\w*footer|navheader|breadcrumbs?|(?:cookie|consent)s? (?:banner|bar|notice|consent)|newsletter|advert\w*|"
    r"noprint|nosearch|lastmod|last (?:modified|updated)|doc info|page id)\b"
)
_EDIT_NAME = re.compile(r"edit[-_]?(?:section|button|link|page|this)|secedit", re.IGNORECASE)
_EDIT_URL = re.compile(r"[?&;]\w+=edit(?:$|[&;#])|/edit(?:$|[/?#])", re.IGNORECASE)
_EDIT_WORDS = re.compile(r"\W*edit(?: (?:this|on|source|page|section)\b.{0,20})?\W*", re.IGNORECASE)

# In characters, not counting white space
_MAX_CONTROL_SIZE = 40
_MAX_PAGER_SIZE = 300
_MAX_NOTICE_SIZE = 1000
_MIN_COLUMN_SIZE = 200


def drop_hidden(body: Element) -> None:
    body.remove(f"{_UNREAD}, {_LINE_NUMBERS}, button:not(:is({HEADINGS}) *, :has(img, {HEADINGS}))")
    size = size_of(body)
    by_class = [
        each
        for each in body.select("[class*=hid], .d-none")
        if _HIDING_CLASS.search(names := each.attr("class") or "") and not _SHOWING_CLASS.search(names)
    ]
    for element in (*body.select(_HIDDEN), *by_class):
        # Some pages hide everything until a script has run, and tabs hide all code samples but one.
        if 2 * size_of(element) < size and not element.matches(f"pre, [{_SHOWN}], [role=tabpanel], :has(pre, table)"):
            element.extract()
    for fallback in body.select("noscript"):
        # A page that scripts build may hold all of its content there.
        if 2 * size_of(fallback) > max(size, _MAX_NOTICE_SIZE):
            fallback.unwrap()


def reveal(panel: Element) -> None:
    """It is hidden only until its tab or question is clicked."""
    panel.attrs[_SHOWN] = ""


def drop_edit_links(body: Element) -> bool:
    """Whether there were any."""
    controls = [
        *(each for each in body.select('[class*="edit" i]') if _EDIT_NAME.search(each.attr("class") or "")),
        *(
            link
            for link in body.select('a[href*="edit" i]')
            if _EDIT_URL.search(link.attr("href") or "") and _EDIT_WORDS.fullmatch(link.text.strip())
        ),
    ]
    controls = [each for each in controls if size_of(each) < _MAX_CONTROL_SIZE]
    # A blog has an empty place for its author's edit link.
    found = any(each.matches("a, form, :has(a, form)") for each in controls)
    for control in controls:
        parent = control.parent
        control.extract()
        if isinstance(parent, Element) and parent.text.strip() == "[]":
            parent.extract()
    return found


def drop_permalinks(body: Element) -> bool:
    """The signs by which headings link to themselves. Whether there were any."""
    found = False
    for link in body.select(f':is({HEADINGS}, dt, caption, figcaption, [class*=caption]) a[href*="#"]'):
        if size_of(link) < 3 and not any(map(str.isalnum, link.text)) and not link.select_one("img, code"):
            found = found or bool(link.closest(HEADINGS))
            link.extract()
    body.strip_tags(f':is({HEADINGS}) a[href^="#"]')
    return found


def drop_landmarks(root: Element) -> None:
    """The elements whose tag or role says that they are not the content."""
    landmarks = root.select(LANDMARKS)
    if root.tag == "body":
        landmarks += root.select(f":is({_LANDMARKS_OUTSIDE_ARTICLES}):not(:is(article, {_SECTIONS}) *, :has(pre))")
    _drop_around_content(root, landmarks)


def drop_navigation(root: Element) -> None:
    drop_landmarks(root)
    _drop_around_content(root, [each for each in root.select(_NAMED) if _is_named_as_navigation(each)])
    _drop_around_content(root, _pagers(root))
    if root.tag == "body":
        _drop_side_columns(root)


def _pagers(root: Element) -> list[Element]:
    """The bars with a manual's "Previous", "Up" and "Next"."""
    links = Counter(link.closest("p, div, ul, table") for link in root.select(_PAGER_LINKS))
    bars = [bar for bar, count in links.items() if bar and count > 1]
    return [bar for bar in bars if size_of(bar) < _MAX_PAGER_SIZE and not bar.select_one(f"{HEADINGS}, pre, p")]


def _drop_around_content(root: Element, elements: list[Element]) -> None:
    size, title = size_of(root), root.select_one(_TITLE)
    around_title = set(title.ancestors) if title else set()
    for element in elements:
        # The wrapper of a whole page may be called "with-sidebar", and a page of contents may be one <nav>.
        if size_of(element) > (0.5 if element in around_title else 0.95) * size:
            continue
        if title and element in around_title and element.parent and element in title.ancestors:
            element.replace_with(title.extract())
        else:
            element.extract()


def _is_named_as_navigation(element: Element) -> bool:
    names = [_words(element.attr(each) or "") for each in ("class", "id", "summary")]
    all_names = " ".join(names)
    if "comments" in all_names.split() and element.select_one("form, [class*=comment]:not(pre *, code *)"):
        return not element.select_one("h1")
    is_notice = any(map(_NOTICE_NAME.search, names))
    is_contents = "toc" in all_names.split()
    if not (is_notice or is_contents or _MENU_NAME.search(all_names)):
        return False
    if element.closest("pre, code") or element.select_one("pre") or _is_named_after_its_heading(element):
        return False
    if is_notice and size_of(element) < _MAX_NOTICE_SIZE:
        return True
    # A list of the page's own headings says nothing new, but one of other pages does.
    return link_share(element) > 0.5 and not (is_contents and element.select_one('a[href]:not([href^="#"])'))


def _is_named_after_its_heading(element: Element) -> bool:
    """As is a manual's section on menus or footers."""
    heading = element.select_one(HEADINGS)
    words = set(_words(element.attr("id") or "").split())
    return bool(heading and words & set(_words(heading.text).split())) and (
        element.matches(_SECTIONS) or link_share(element) <= 0.5
    )


def _drop_side_columns(body: Element) -> None:
    """Where nothing is named, the lists of links beside the element with the title and most of the prose are menus."""
    title = body.select_one(_TITLE) or body.select_one("h2, h3")
    around_title = set(title.ancestors) if title else None
    prose, column = _prose_size(body), body
    while children := [each for each in column.children if isinstance(each, Element)]:
        column = max(children, key=_prose_size)
        if not column.matches(_WRAPPERS) or _prose_size(column) < max(0.6 * prose, _MIN_COLUMN_SIZE):
            return
        if not around_title or column not in around_title:
            return
        for other in children:
            is_alike = column.attr("class") is not None and other.attr("class") == column.attr("class")
            if (
                other != column
                and not is_alike
                and link_share(other) > 0.5
                and not other.matches(f"{_SECTIONS}, :has(pre)")
            ):
                other.extract()


def _words(name: str) -> str:
    return " ".join(_NAME_PARTS.findall(name)).lower()


def size_of(element: Element) -> int:
    return len("".join(element.text.split()))


def _prose_size(element: Element) -> int:
    return 0 if element.matches("a[href]") else size_of(element) - sum(map(size_of, element.select("a[href]")))


def link_share(element: Element) -> float:
    """How much of its text is that of links."""
    size = size_of(element)
    return 1 - _prose_size(element) / size if size else float(bool(element.select_one("a[href]")))
