"""Pages that show another page's content once more: a file at a revision, or a page with other parameters."""

import re
from collections.abc import Callable
from posixpath import commonpath
from urllib.parse import unquote, urlsplit

from harvest.extract.document import LINK, Document
from harvest.extract.markup import one_line
from harvest.extract.urls import origin_of
from harvest.recognise.likeness import references_that_tell

# A page that shows a file links to at least so many other views of it, such as its source and its history.
_MIN_OTHER_VIEWS = 2
_REVISION = re.compile(r"/([0-9a-f]{12,64})(/.*|$)")
_DIGIT = re.compile(r"\d")


def relations_of(document: Document, url: str) -> tuple[str, str]:
    """The page's subject and its plain address, each "" if it has none.

    The subject is equal for all views of a file under version control. At the plain address stands the page of
    which this one may be a variant: the one without parameters, or the project above a branch or a tag.
    """
    path = _path_of(url)
    name, plain = path[path.rfind("/") :], path if path != url else ""
    named = [link.url for link in document.links if name in link.url and link.url != url] if len(name) > 1 else []
    others = [each for each in map(_path_of, named) if each.endswith(name) and origin_of(each) == origin_of(url)]
    files = (found[2] for found in map(_REVISION.search, [path, *others]) if found and path.endswith(found[2]))
    file = next(files, "")
    paths = {each for each in (path, *others) if each.endswith(file)}
    if len(paths) <= _MIN_OTHER_VIEWS:
        return "", plain
    project = origin_of(url) + commonpath([urlsplit(each).path for each in paths])
    if file:
        return f"{project} {file}", plain
    # The pages of a manual link to their translations, which have the same file name.
    return "", plain or ("" if project == path or name.endswith(".html") else project)


def revision_of(url: str) -> str:
    found = _REVISION.search(_path_of(url))
    return found[1] if found else ""


def rank_as_home(url: str, title: str, depth: int) -> str:
    """The lowest is the home. A branch has fewer digits than a tag or a commit, and outlasts them."""
    is_named = unquote(_path_of(url).rpartition("/")[2]) in title
    keys = bool(revision_of(url)), "?" in url, not is_named, len(_DIGIT.findall(url)), depth, len(url)
    return "".join(f"{key:04d}" for key in keys)


def adds_nothing(variant: Document, url: str, plain: Document) -> bool:
    """Beyond the name of its revision, with which its path ends."""
    added = _lines(variant) - _lines(plain) - {unquote(_path_of(url).rpartition("/")[2])}
    has_other_pictures = set(references_that_tell(variant)) - set(references_that_tell(plain))
    return variant.title == plain.title and not has_other_pictures and not added


def adds_only_rows(variant: Document, url: str, plain: Document, page_of: Callable[[str], tuple[str, str]]) -> bool:
    """Whether all that it adds stands on the pages that it lists. `page_of` gives a page's title and text."""
    if variant.title != plain.title:
        return False
    lines, texts = _lines(variant), []
    own = lines - _lines(plain)
    for link in (each for each in variant.links if each.kind == LINK and each.text in lines):
        if _path_of(link.url) == _path_of(url):
            own.discard(link.text)
        else:
            title, text = page_of(link.url)
            texts += [f"{title} {text}"] if link.text in title and link.text not in variant.title else []
    return bool(texts) and all(any(line in text for text in texts) for line in own)


def _path_of(url: str) -> str:
    return url.partition("?")[0]


def _lines(document: Document) -> set[str]:
    return set(map(one_line, document.main_text.split("\n"))) - {""}
