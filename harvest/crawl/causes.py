"""Why a URL has an error, and why one was kept out of a crawl. Code goes by these, and never by a message's wording."""

from enum import StrEnum, auto

from harvest.recognise.barriers import is_outage_status


class Cause(StrEnum):
    """A record's `cause`. docs/crawling.md explains each."""

    GONE = auto()
    UNAUTHORIZED = auto()
    FORBIDDEN = auto()
    RATE_LIMITED = auto()
    SERVER_ERROR = auto()
    HTTP_ERROR = auto()
    NO_HOST = auto()
    NO_CONNECTION = auto()
    TIMEOUT = auto()
    BROKEN_ANSWER = auto()
    BAD_CERTIFICATE = auto()
    PRIVATE_ADDRESS = auto()
    TOO_LARGE = auto()
    REDIRECT_LOOP = auto()
    TOO_MANY_REDIRECTS = auto()
    TRAP = auto()
    UNREADABLE = auto()
    READER_DIED = auto()
    BAD_SITEMAP = auto()
    OUTSIDE_FOLDER = auto()
    OTHER = auto()


# These say nothing about the URL itself, so its last good record stays.
OUTAGES = frozenset(
    {Cause.RATE_LIMITED, Cause.SERVER_ERROR, Cause.NO_HOST, Cause.NO_CONNECTION, Cause.TIMEOUT, Cause.BROKEN_ANSWER}
    | {Cause.READER_DIED, Cause.OTHER}
)
REFUSALS = frozenset({Cause.UNAUTHORIZED, Cause.FORBIDDEN})
_OF_STATUS = {404: Cause.GONE, 410: Cause.GONE, 401: Cause.UNAUTHORIZED, 407: Cause.UNAUTHORIZED}
_OF_STATUS |= {403: Cause.FORBIDDEN, 429: Cause.RATE_LIMITED}


def cause_of_status(status: int) -> Cause:
    return _OF_STATUS.get(status, Cause.SERVER_ERROR if is_outage_status(status) else Cause.HTTP_ERROR)


class Exclusion(StrEnum):
    """A rule that keeps a URL from being asked for."""

    SCOPE = auto()
    ALLOW = auto()
    DENY = auto()
    IGNORED = "the ignore file"
    ROBOTS = "robots.txt"
    NOFOLLOW = auto()
    REL_NOFOLLOW = "rel=nofollow"
    HARMFUL = "harm"
    ENDLESS = auto()
    FACETS = auto()
    DEPTH = auto()
    SITEMAP = "sitemap=only"
    OFFLINE = auto()
    MAX = auto()


# For each rule, what it means and what overrules it
EXPLANATIONS = {
    Exclusion.SCOPE: ("it lies outside the crawl's scope", "a wider scope, or external=check"),
    Exclusion.ALLOW: ("no pattern of allow matches it", "another pattern in allow"),
    Exclusion.DENY: ("a pattern of deny matches it", "taking that pattern out of deny"),
    Exclusion.IGNORED: ("it lies on another site, and the ignore file names it", "taking that line out of the file"),
    Exclusion.ROBOTS: ("robots.txt forbids it", "obey_robots=no"),
    Exclusion.NOFOLLOW: ("the pages that link to it say nofollow", "obey_nofollow=no"),
    Exclusion.REL_NOFOLLOW: ("the links to it say rel=nofollow", "listing it in a sitemap, with sitemap=yes"),
    Exclusion.HARMFUL: ("it looks as if it logs out or changes something", "follow in [login]"),
    Exclusion.ENDLESS: (
        "pages of its kind went on without saying anything new",
        "listing it in a sitemap, with sitemap=yes",
    ),
    Exclusion.FACETS: (
        "it only sorts a list anew or combines parameters that have been tried, and those have brought nothing new",
        "listing it in a sitemap, with sitemap=yes",
    ),
    Exclusion.DEPTH: ("too many links lie between it and a start URL", "a greater depth"),
    Exclusion.SITEMAP: ("no sitemap lists it", "sitemap=yes"),
    Exclusion.OFFLINE: ("no answer for it is stored", "a run without offline"),
    Exclusion.MAX: ("the crawl had reached its max", "max=0"),
}
