"""Links that look as if they log out, delete or change something. A crawl with credentials does not follow them.

No application is known by name. A verb counts by where it stands: `/items/3/delete` is an order, and
`/docs/sql-delete.html` and `?title=Delete` are articles.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import unquote, unquote_plus, urlsplit

from harvest.extract.document import LINK, Link
from harvest.extract.patterns import Pattern
from harvest.recognise.verbs import AMBIGUOUS, CHANGING, CREATING, LOGOUT, UNSPACED, is_destructive, is_verb, words_of

# A longer name or text reads as a headline.
_MAX_NAME_WORDS = 3
_MAX_TEXT_WORDS = 4

_STATIC_FILE = re.compile(
    r"\.(?:png|jpe?g|gif|svg|webp|avif|ico|css|m?js|map|woff2?|ttf|otf|eot|mp[34]|webm|ogg|pdf)$", re.IGNORECASE
)
_DOCUMENT = re.compile(r"\.(?:x?html?|md|rst|txt)$", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[a-z]\w{1,5}$", re.IGNORECASE)
_EDITING_SCRIPT = re.compile(r"/edit(?:[-_][a-z]+s)?\.(?:php|aspx?|jsp|cgi|pl)$", re.IGNORECASE)
_READING_FOLDER = re.compile(r"wiki|docs?|documentation|manual|help|guides?|reference|glossary|commands|tags?|blog")
_IDENTIFIER = re.compile(r"(?!(?:19|20)\d\d$)\d+|[0-9a-f-]{16,}", re.IGNORECASE)

_ACTION_KEY = re.compile(r"\w*(?:action|cmd|command|task|method|operation)|a|act|do|op|mode|func|function|event")
_NAMING_KEY = re.compile(r"title|id|page|name|topic|article|slug|tags?|category|q|s|query|search|term|from|sort|order")
_LIST_KEY = re.compile(r"\w*(?:type|status|taxonomy)|paged|offset|sort\w*|order\w*")
_ID_KEY = re.compile(r"(?!grid|valid)\w*ids?")
_TOKEN_KEY = re.compile(r"(?!.*(?:page|next|prev|continu|cursor))\w*(?:token|nonce|[cx]srf|sectok|(?:sess|form)key)\w*")

_REMOVAL_SIGNS = frozenset("×✕✖✗✘❌🗑")
_SCRIPTED_ORDER = re.compile(r"confirm|submit\s*\(|postback", re.IGNORECASE)


class HarmGuard:
    """`follow` are the patterns of URLs that only look harmful."""

    def __init__(self, follow: Sequence[Pattern] = ()) -> None:
        self._follow = follow

    def refuses(self, link: Link) -> bool:
        return (_is_harmful_url(link.url) or _is_harmful_markup(link)) and not self._is_exempt(link.url)

    def refuses_url(self, url: str) -> bool:
        """For a URL that comes without a link: a redirect, a sitemap's entry, a script's request."""
        return _is_harmful_url(url) and not self._is_exempt(url)

    def refuses_request(self, url: str, method: str) -> bool:
        return (method not in {"GET", "HEAD", "OPTIONS"} or _is_harmful_url(url)) and not self._is_exempt(url)

    def _is_exempt(self, url: str) -> bool:
        return any(pattern.found_in(url) for pattern in self._follow)


def logs_out(url: str, text: str = "") -> bool:
    path, pairs = _parts_of(url)
    names = [] if _STATIC_FILE.search(path) else [_EXTENSION.sub("", each) for each in path.split("/")]
    return any(_names_logout(words_of(name)) for name in (text, *names, *(each for pair in pairs for each in pair)))


def _parts_of(url: str) -> tuple[str, list[tuple[str, str]]]:
    """The path and the parameters, both decoded."""
    parts = urlsplit(url)
    pairs = (pair.partition("=") for pair in re.split("[&;]", parts.query) if pair)
    return unquote(parts.path), [(unquote_plus(key), unquote_plus(value)) for key, _, value in pairs]


@lru_cache(maxsize=20_000)
def _is_harmful_url(url: str) -> bool:
    path, pairs = _parts_of(url)
    ids = {key for key, value in pairs if value and _ID_KEY.fullmatch(key.lower())}
    has_object = any(map(_IDENTIFIER.fullmatch, path.split("/")))
    if not has_object and all(_LIST_KEY.fullmatch(key.lower()) for key, value in pairs if value):
        # With nothing named that it could edit, such a script lists what there is.
        path = _EDITING_SCRIPT.sub("/list", path)
    return (
        logs_out(url)
        or _is_harmful_path(path, has_query=bool(pairs), has_id=bool(ids))
        or any(_is_harmful_parameter(key, value, has_id=bool(ids - {key})) for key, value in pairs)
    )


def _is_harmful_path(path: str, *, has_query: bool, has_id: bool) -> bool:
    segments = [each for each in path.split("/") if each]
    if not segments or (_STATIC_FILE.search(path) and not has_id):
        return False
    if "settings" in segments[:-1] and not (_is_article(segments) or any(map(_READING_FOLDER.fullmatch, segments))):
        # These pages make the keys and tokens that they show.
        return True
    is_id = [bool(_IDENTIFIER.fullmatch(each)) for each in segments]
    for index, segment in enumerate(segments):
        words = words_of(_EXTENSION.sub("", segment))
        is_last = index == len(segments) - 1
        has_object = has_id or any(is_id[max(index - 1, 0) : index + 2]) or any(map(_IDENTIFIER.fullmatch, words))
        if is_last and not has_query and _is_article(segments):
            return has_object and 0 < len(words) <= _MAX_NAME_WORDS and is_destructive(words[0])
        if _is_order(words, has_object=has_object, is_last=is_last):
            return True
    return False


def _is_article(segments: list[str]) -> bool:
    return bool(_DOCUMENT.search(segments[-1]) or (segments[1:] and _READING_FOLDER.fullmatch(segments[-2].lower())))


def _is_order(words: list[str], *, has_object: bool, is_last: bool = True) -> bool:
    """Whether a name tells the server to do something. `has_object`: an id says to what."""
    words = [word for word in words if not word.isdigit()]
    if not words or len(words) > _MAX_NAME_WORDS:
        return False
    if is_destructive(words[0]) or is_destructive(words[-1]):
        return True
    if is_last and words[-1] in CREATING and len(words) <= 2 and not words[0].startswith("what"):
        # The form for a new thing may save a draft as it opens.
        return True
    if words[0] in CHANGING or words[-1] in CHANGING:
        return has_object or (is_last and (len(words) == 1 or words[0] in CHANGING))
    return has_object and len(words) == 1 and words[0] in AMBIGUOUS


def _is_harmful_parameter(key: str, value: str, *, has_id: bool) -> bool:
    key_words, words = words_of(key), words_of(value)
    name = "".join(key_words)
    if value and _TOKEN_KEY.fullmatch(name):
        return True
    if _ACTION_KEY.fullmatch(name):
        return any(map(is_verb, words)) or value.lower() in {"post", "put", "patch"}
    if key_words and (is_destructive(key_words[0]) or is_destructive(key_words[-1]) or key_words[0] in CHANGING):
        return True
    if "/" in value:
        # A route in a parameter, as in ?r=post/delete
        return _is_harmful_path(value.partition("?")[0], has_query=False, has_id=has_id)
    if _STATIC_FILE.search(value) or (_NAMING_KEY.fullmatch(name) and not has_id):
        return False
    return bool(words) and (len(words) == 1 or is_destructive(words[0])) and _is_order(words, has_object=False)


def _names_logout(words: list[str]) -> bool:
    phrase = " ".join(words)
    return any(len(words) <= _MAX_TEXT_WORDS or found.end() == len(phrase) for found in LOGOUT.finditer(phrase))


def _is_harmful_markup(link: Link) -> bool:
    if link.kind != LINK and _STATIC_FILE.search(link.url.partition("?")[0]):
        # The icon of a delete button deletes nothing.
        return False
    hints = (line.partition("=") for line in link.hints.split("\n") if line)
    return _is_harmful_text(link.text, link.url) or any(
        _is_harmful_attribute(name, value, link.url) for name, _, value in hints
    )


def _is_harmful_attribute(name: str, value: str, url: str) -> bool:
    if name in {"title", "aria-label"}:
        return _is_harmful_text(value, url)
    if name.endswith("method"):
        return value.lower() != "get"
    if name in {"class", "id", "onclick"}:
        words = words_of(value)
        is_scripted = name == "onclick" and _SCRIPTED_ORDER.search(value)
        return bool(is_scripted or LOGOUT.search(" ".join(words))) or any(map(is_destructive, words))
    return True


def _is_harmful_text(text: str, url: str) -> bool:
    words = words_of(text)
    if not words:
        return not _REMOVAL_SIGNS.isdisjoint(text)
    is_short = len(words) <= _MAX_TEXT_WORDS
    is_order = (
        is_destructive(words[0])
        or _names_logout(words)
        or (is_short and (words[0] in CHANGING or is_destructive(words[-1]) or UNSPACED.search(text[:8])))
        or (words[0] in AMBIGUOUS and words[1:2] in (["this"], ["all"]))
    )
    return bool(is_order) and not _is_title(words, url)


def _is_title(words: list[str], url: str) -> bool:
    """Whether a link's text only repeats the name that its URL gives the page."""
    path, pairs = _parts_of(url)
    last = path.rstrip("/").rpartition("/")[2]
    if _DOCUMENT.search(last) and not pairs:
        # A file's name is often the title cut short.
        return words[0] in "".join(words_of(last))
    letters = "".join(words)
    names = [last, *(value for key, value in pairs if _NAMING_KEY.fullmatch(key.lower()))]
    return any(letters == "".join(words_of(each)) for name in names for each in (name, name.rpartition(":")[2]))
