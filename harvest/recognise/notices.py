"""Telling a hit's own page from a notice at its address: an outage, a crash, a captcha or a request for consent."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from harvest.recognise.barriers import is_crash_message, speaks_of_trouble

_SHORT = 600  # characters
_VERY_SHORT = 250
# Chinese, Japanese and Korean are compared by their characters, as they have no spaces or long words.
_WORD = re.compile(r"[\u3400-\ud7af]|[^\W_\u3400-\ud7af]{4,}")
# With fewer, a title may be a label such as "Read more", which no article repeats.
_WORDS_OF_A_REAL_TITLE = 3


class Opened(NamedTuple):
    """What the list said of a hit, and what its page shows. All are plain text."""

    title: str
    teaser: str
    page_title: str
    content: str
    is_barrier: bool = False


def notices(pages: Mapping[str, Opened]) -> dict[str, str]:
    """The URLs whose main content is a notice and not the article, with its first words."""
    counts = Counter(page.content for page in pages.values())
    return {url: page.content[:60] for url, page in pages.items() if _is_notice(page, counts[page.content])}


def _is_notice(page: Opened, copies: int) -> bool:
    shown = f"{page.page_title} {page.content}"
    if not page.content or (page.title and page.title.lower() in shown.lower()):
        return False
    is_short = len(page.content) < _SHORT
    if copies > 1 or page.is_barrier:
        return True
    words, title, teaser = _stems(shown), _stems(page.title), _stems(page.teaser)
    if 3 * len(title & words) > len(title) or 2 * len(teaser & words) > len(teaser):
        return False
    return len(title) >= (1 if is_short else _WORDS_OF_A_REAL_TITLE)


def notice_under_title(page: Opened, earlier: str) -> str:
    """The words that stand in place of an article whose title is still there. `earlier` is its content as last read."""
    text = page.content.replace(page.title, "", 1).strip()
    words, title, teaser = _stems(text), _stems(page.title), _stems(page.teaser)
    if 2 * len(teaser & words) > len(teaser) > 1:
        return ""
    has_collapsed = len(earlier) > 4 * (len(text) + len(page.title)) and text not in earlier
    is_foreign = words.isdisjoint(title) and not speaks_of_trouble(page.title)
    is_notice = len(text) < _VERY_SHORT and (has_collapsed or (is_foreign and speaks_of_trouble(text)))
    return text[:60] if is_notice or is_crash_message(text, page.title) else ""


def _stems(text: str) -> set[str]:
    """Without most of the articles and prepositions, in any language."""
    return {word[:5] for word in _WORD.findall(text.casefold())}
