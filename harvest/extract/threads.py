"""The posts of a thread: texts in like markup, each with an author and a time beside it."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

from turbohtml import E, Element, Node, Text

from harvest.extract.markup import one_line
from harvest.extract.navigation import HEADINGS, size_of

_NAMES = ("author", "user", "poster", "member", "profile")
_AUTHOR = ", ".join(
    [
        *(f'a[{name}*="{each}" i]' for each in _NAMES for name in ("class", "href")),
        "a[href*='/u/'], [class*=author i] a",
    ]
)
_NAME = f"{_AUTHOR}, [class*=author i], [class*=username i], [class*=user-name i], [class*=poster i]"
_TIME = "time, [datetime]"
_WHEN = re.compile(r"\d:\d\d|\b(?:19|20)\d\d\b|\d/\d\d?/\d|\bago\b")
_BODIES = {"div", "section", "article", "td", "blockquote", "span"}
_DIGITS = re.compile(r"\d+")

# In characters
_MIN_SENTENCE = 40
_MAX_INTRODUCTION = 400
# Of the prose that whole posts hold. The rest is signatures and the like.
_SHARE_IN_BODIES = 0.7
_MIN_SHARE_OF_PAGE = 0.4
_MAX_UNSIGNED = 0.3
_MAX_GROUPS = 60


class _Post(NamedTuple):
    whole: Element
    body: Element


def thread_in(root: Element, *, is_declared: bool) -> Element | None:
    """The title, and each post under its author and time. None for an article with comments, or a list of teasers."""
    sentences = _sentences(root)
    prose: Counter[Node] = Counter()
    for text, size in sentences.items():
        for each in text.ancestors:
            prose[each] += size
    posts = _posts(root, prose, 2) or (_posts(root, prose, 1) if is_declared else [])
    if not posts or _are_teasers(posts):
        return None
    title = next((each for each in posts[0].body.preceding if isinstance(each, Element) and each.tag == "h1"), None)
    before = set(posts[0].whole.preceding) - set(title.preceding if title else ())
    opening = [text for text in sentences if text in before and text.parent and not text.parent.closest(HEADINGS)]
    if sum(sentences[each] for each in opening) > _MAX_INTRODUCTION and not is_declared:
        return None
    first = _holder(opening, sentences, posts[0].whole) if opening else None
    headings = [_beside(post, f":is({HEADINGS}):not(:has({_NAME}), h1)") for post in posts]
    # A subject that each reply repeats says nothing.
    are_own = len({each.text for each in headings if each}) == len(posts) > 2
    parts = [title, first]
    for post, heading in zip(posts, headings, strict=True):
        parts += [heading if are_own else None, _byline(post), post.body]
    thread = Element("div")
    for part in filter(None, parts):
        thread.append(part.wrap_children(Element("div")) if part.tag in {"td", "span", "blockquote"} else part)
    return thread


def _sentences(root: Element) -> dict[Node, int]:
    """The longer texts outside links, with their sizes. One that repeats, such as a signature, counts less."""
    texts = {each: each.text.strip() for each in root.descendants if isinstance(each, Text)}
    long = {node: text for node, text in texts.items() if len(text) >= _MIN_SENTENCE}
    times = Counter(long.values())
    return {
        node: len(one_line(text)) // times[text] ** 2
        for node, text in long.items()
        if node.parent and not node.parent.closest("a")
    }


def _kind(element: Node | None) -> Hashable:
    if not isinstance(element, Element):
        return None
    return element.tag, _DIGITS.sub("", next(iter((element.attr("class") or element.attr("id") or "").split()), ""))


def _posts(root: Element, prose: Counter[Node], signs: int) -> list[_Post]:
    """Of the groups of like elements that hold most of the prose, the tightest whose members are signed.

    `signs` is 2 for an author and a time, and 1 for either.
    """
    groups: dict[Hashable, list[Element]] = defaultdict(list)
    for element in root.iter_elements(_BODIES):
        if element.attr("class") or element.attr("id"):
            groups[_kind(element)].append(element)
    sizes = {kind: sum(prose[each] for each in group) for kind, group in groups.items() if len(group) > 1}
    likely = [kind for kind, size in sizes.items() if size > _MIN_SHARE_OF_PAGE * prose[root]]
    found = [posts for kind in likely[:_MAX_GROUPS] if (posts := _signed(groups[kind], prose, signs))]
    most = max((sum(prose[each.body] for each in posts) for posts in found), default=0)
    found = [posts for posts in found if sum(prose[each.body] for each in posts) >= _SHARE_IN_BODIES * most]
    # A tighter group must not cost a post, as one for paragraphs with quotes would.
    number = max((sum(bool(prose[each.body]) for each in posts) for posts in found), default=0)
    found = [posts for posts in found if len(posts) >= number]
    return min(found, key=lambda posts: sum(size_of(each.body) for each in posts), default=[])


def _signed(group: list[Element], prose: Counter[Node], signs: int) -> list[_Post]:
    members = set(group)
    bodies = [each for each in group if members.isdisjoint(each.ancestors) and each.text.strip()]
    held = Counter(ancestor for body in bodies for ancestor in body.ancestors)
    posts = []
    for body in bodies:
        whole = body
        while isinstance(whole.parent, Element) and held[whole.parent] == 1 and whole.parent.tag != "body":
            whole = whole.parent
        posts.append(_Post(whole, body))
    if sum(bool(prose[each.body]) for each in posts if each.whole != each.body) < 2:
        return []
    unsigned = 0
    for post in posts:
        sign = post.whole != post.body and (all if signs == 2 else any)(test(post) for test in (_is_dated, _is_named))
        unsigned += not sign
        if unsigned > _MAX_UNSIGNED * len(posts):
            return []
    return posts


def _is_named(post: _Post) -> bool:
    return bool(_beside(post, _NAME))


def _beside(post: _Post, selector: str) -> Element | None:
    found = (each for each in post.whole.select(selector) if post.body not in (each, *each.ancestors))
    return next((each for each in found if 1 < size_of(each) < _MIN_SENTENCE), None)


def _is_dated(post: _Post) -> bool:
    return bool(
        post.whole.select_one(f"{_TIME}, [class*=timeago i]")
        or _WHEN.search(" ".join(post.whole.strings).replace(" ".join(post.body.strings), ""))
    )


def _are_teasers(posts: list[_Post]) -> bool:
    """Each has a title of its own that leads elsewhere."""
    links = (
        post.whole.select(f":is({HEADINGS}, [class*=title i]) a[href], a:has({HEADINGS}), a[class*=title i]")
        for post in posts
    )
    titles = {next((text for each in found if len((text := one_line(each.text)).split()) > 2), "") for found in links}
    return len(titles - {""}) > max(len(posts) / 2, 2 * (len(posts) > 2))


def _holder(opening: list[Node], sentences: dict[Node, int], reply: Element) -> Element | None:
    """The largest element around the opening post's longest text that holds no reply."""
    around = set(reply.ancestors)
    longest = max(opening, key=sentences.__getitem__)
    holders = [each for each in longest.ancestors if isinstance(each, Element) and each not in around]
    return holders[-1] if holders else E.p(longest.text)


def _byline(post: _Post) -> Element | None:
    author, time = _beside(post, _AUTHOR) or _beside(post, _NAME), _beside(post, _TIME)
    name = author and E.strong(one_line(author.text))
    return E.p(*filter(None, [name, name and time and ", ", time and one_line(time.text)])) if author or time else None
