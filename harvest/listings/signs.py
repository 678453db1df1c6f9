"""What a page shows of itself when a config's rules do not find what they expect."""

import re
from urllib.parse import parse_qsl, unquote_plus, urlsplit

from anyascii import anyascii

from harvest.errors import HarvestError
from harvest.listings.page import ResultPage

_LETTERS = re.compile(r"[^\W\d]+")
_SAYS_NO_MORE = re.compile(
    r"\bno (more|further|(\w+ )?(results|matches|hits|items|entries|posts))\b"
    r"|\bnothing (more|found|here)|\bend of (the )?(results|list)",
    re.IGNORECASE,
)
_CLAIM = re.compile(r"\b(\d{1,3}(?:,\d{3})+|\d{1,15}) (?:results?|match(?:es)?)\b(?! per)", re.IGNORECASE)
_SEARCH = re.compile(
    r"\b(search|results?\b|suche|recherche|b[uú]s(ca|queda)|ricerca|zoek|поиск)|検索|搜索", re.IGNORECASE
)


class NotLoggedInError(HarvestError):
    def __str__(self) -> str:
        return f"not logged in: {super().__str__()}; see [login] in the config"


def unexpected_words(empty: ResultPage, before: ResultPage) -> str:
    """What a page without rows says that the one before it did not, unless that is "no more".

    The end of a list is the usual page with nothing in it. A captcha, a login or an error has words of its own.
    """
    known = set(_LETTERS.findall(before.words().lower()))
    text = empty.words()
    novel = [word for word in _LETTERS.finditer(text) if word[0].lower() not in known]
    return "" if len(novel) < 2 or _SAYS_NO_MORE.search(text) else text[novel[0].start() :][:60]


def claimed_count(page: ResultPage) -> int | None:
    """The number in words such as "900 results", for a config that has no rule for it."""
    claim = _CLAIM.search(page.words())
    return int(claim[1].replace(",", "")) if claim else None


def mentions(text: str, query: str) -> bool:
    """Whether the text has a word of the query. Only its start counts, as sites stem and respell."""
    folded = anyascii(text).lower()
    return any(word[:4] in folded for word in re.findall(r"\w+", anyascii(query).lower()))


def is_only_hit(page: ResultPage, asked_url: str, query: str) -> bool:
    """Whether the search was redirected to a page about the query, and not to a notice or another search page."""
    asked, reached = urlsplit(asked_url), urlsplit(page.url)
    if page.is_json or not page.heading or (reached.path, reached.query) in {("/", ""), (asked.path, asked.query)}:
        return False
    still_searches = any(pair in parse_qsl(reached.query) for pair in parse_qsl(asked.query) if pair[1] == query)
    search_words = _SEARCH.finditer(f"{reached.path} {page.heading}")
    if still_searches or any(not mentions(query, word[0]) for word in search_words):
        return False
    return mentions(f"{unquote_plus(reached.path)} {page.words()}", query)
