"""A page's title and meta tags. With its text, that is all that NexTrieve XML and stems need."""

from collections.abc import Iterable

from turbohtml import Document as Tree
from turbohtml import Namespace

from harvest.extract.document import Document
from harvest.extract.markup import one_line
from harvest.extract.text import drop_unread, flatten, parse_tree

# It does not bind harvest, but the audit must know of it.
GOOGLE_NOINDEX = "googlebot-noindex"

_DIRECTIVES_WITH_A_VALUE = ("unavailable_after", "max-")


def parse_text(html: str) -> Document:
    """Only the title, the meta tags and the body, which takes less than half the time."""
    tree = parse_tree(html)
    document = read_head(tree)
    drop_unread(tree)
    document.body = flatten(tree).strip()
    return document


def read_head(tree: Tree) -> Document:
    document, robots = Document(), []
    for element in tree.iter_elements(("title", "meta")):
        if element.tag == "title":
            if element.namespace == Namespace.HTML:
                document.title = document.title or one_line(element.text)
            continue
        name, content = (element.attr("name") or "").strip().lower(), one_line(element.attr("content") or "")
        if name == "description":
            document.description = document.description or content
        elif name == "keywords":
            document.keywords = document.keywords or content
        elif name in {"robots", "harvest"}:
            robots.append(content)
        elif name == "googlebot":
            robots.append(f"googlebot: {content}")
    document.robots = sorted(robots_directives(robots))
    return document


def robots_directives(sources: Iterable[str]) -> set[str]:
    """The directives meant for harvest in robots meta tags and X-Robots-Tag headers."""
    directives: set[str] = set()
    for source in sources:
        agent = "harvest"
        for part in source.lower().split(","):
            name, colon, rest = part.strip().partition(":")
            if colon and not name.startswith(_DIRECTIVES_WITH_A_VALUE) and " " not in name:
                agent, part = name, rest
            if agent == "harvest":
                directives.update(part.split())
            elif agent == "googlebot" and not {"noindex", "none"}.isdisjoint(part.split()):
                directives.add(GOOGLE_NOINDEX)
    return directives | {"noindex", "nofollow"} if "none" in directives else directives
