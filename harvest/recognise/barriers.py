"""What stands where a page should be: a login, a captcha, an outage, a crash, a script's shell or "not found"."""

import re
from enum import StrEnum
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from harvest.extract.document import Document
from harvest.extract.markup import one_line
from harvest.recognise.verbs import words_of

# The text of a longer page does not count, and that of a much longer one may be an article about such pages.
MAX_NOTICE_LENGTH = 1000
_MAX_LENGTH = 2500
_MAX_CRASH_LENGTH = 600
_CRASH_START = 200
_MAX_SHELL_LENGTH = 200
_MAX_NAME_WORDS = 3
_SITE_NAME_SEPARATOR = re.compile(r" [|–—·•»-] ")

LOGIN_WORDS = re.compile(
    r"(?:log|sign) ?(?:in|on)\b|\b(?:anmeld\w*|einloggen|connexion|iniciar sesi[oó]n|acced\w+|inloggen|вход)\b"
)
_ASKS_FOR_PASSWORD = re.compile(rf"\b(?:{LOGIN_WORDS.pattern}|sign-[io]n|denied|password|authent)")
_LOGIN_REQUIRED = r"(?:please )?(?:log|sign)[ -]?in(?: required| to continue)?|not logged in"
SESSION_EXPIRED = re.compile(r"session (?:has |is )?(?:expired|timed out)|(?:log ?in|sign ?in) (?:is )?required", re.I)

_THING = r"(?:(?:the|this|that|requested) )*(?:page|file|topic|article|document|post|product|content)"
_IS_MISSING = (
    r"(?:(?:was |is )?not found|(?:does not|doesn['’]t) exist(?: yet)?|(?:could not|cannot|can['’]t) be found)"
)
_NOT_FOUND = (
    rf"{_THING} {_IS_MISSING}|not found|nothing found|no such page|(?:seite )?nicht gefunden"
    "|page (?:non trouvée|introuvable)|página (?:no|não) encontrada|pagina non trovata|pagina niet gevonden"
    "|страница не найдена|ページが見つかりません(?:でした)?|页面未找到|页面不存在"
)
_CODE = r"(?:(?:error|http) )?404(?: error)?"
_MISSING_SENTENCE = re.compile(rf"{_THING} (?:that |you (?:requested|are looking for) )?{_IS_MISSING}")

_BACK_SOON = r"(?:we(?:['’]ll| will) )?(?:(?:be )?back (?:soon|shortly)|be right back)"
_AWAY = r"(?:closed for|back soon|back shortly|be right back)"
_OF_THE_SITE = r"\b(?:(?:web)?site|server|maintenance|upgrad\w+|updat\w+|technical)\b"

_DATABASE_ERROR = re.compile(
    r"\b(?:database|sql|mysqli?) error\b|\berror establishing|too many connections|\bsqlstate\b", re.IGNORECASE
)
_CRASH = re.compile(
    rf"{_DATABASE_ERROR.pattern}|\b(?:server|connection|fatal|critical) error\b|\berror connecting"
    r"|(?:could not|cannot|can['’]t|unable to|failed to) connect to"
    r"|traceback \(most recent|uncaught \w*(?:exception|error)| on line \d+",
    re.IGNORECASE,
)
_ERROR_WORD = re.compile(r"\b(?:erro|erreur|fout\b|błąd|ошибк)|fehler|错误|エラー|오류", re.IGNORECASE)

SHELL_ADVICE = "seems to be filled in by its scripts; to run them, set render = playwright"


class BarrierKind(StrEnum):
    LOGIN = "a login page"
    MISSING = "a missing page"
    CAPTCHA = "a captcha"
    OUTAGE = "an outage"


class Barrier(NamedTuple):
    kind: BarrierKind
    words: str  # by which it shows


# These count as a whole heading, or as a whole part of the title.
_HEADINGS = {
    kind: re.compile(rf"\W*(?:(?:oops|sorry)\W+)?(?:{pattern})\W*")
    for kind, pattern in {
        BarrierKind.LOGIN: _LOGIN_REQUIRED,
        BarrierKind.MISSING: rf"{_CODE}|(?:{_CODE}\W+)?(?:{_NOT_FOUND})(?:\W+404)?",
        BarrierKind.CAPTCHA: "captcha|access denied|attention required",
        BarrierKind.OUTAGE: rf"maintenance|{_BACK_SOON}|(?:site )?unavailable"
        r"|(?:\d{3} )?(?:internal |server |database )+error",
    }.items()
}
# These count anywhere in a short page.
_PHRASES = {
    BarrierKind.CAPTCHA: re.compile(
        r"are you (a )?(human|robot)|not a robot|you are (a )?human|unusual traffic|^just a moment"
        r"|checking your browser|enable javascript and cookies|(solve|complete) the captcha",
        re.MULTILINE,
    ),
    BarrierKind.OUTAGE: re.compile(
        rf"(down|offline) for|under (maintenance|construction)|^\W*(maintenance|{_BACK_SOON})\W*$"
        # A shop is closed and back soon too, so these words must be about the site.
        rf"|{_AWAY}.*{_OF_THE_SITE}|{_OF_THE_SITE}.*{_AWAY}"
        r"|(scheduled|undergoing|planned) maintenance|maintenance (mode|in progress)"
        r"|(service|temporarily) unavailable|try again (later|in a)|too many requests"
        r"|wartungsarbeiten|en maintenance|en mantenimiento",
        re.MULTILINE,
    ),
}


def is_outage_status(status: int) -> bool:
    """Whether the status tells of the server, and says nothing about the URL."""
    return status >= 500 or status in {408, 429}


def names_login(url: str) -> bool:
    """By the last part of its path, or by the value of a parameter."""
    parts = urlsplit(url)
    names = [unquote(parts.path).rstrip("/").rpartition("/")[2], *(value for _, value in parse_qsl(parts.query))]
    return any(
        len(words := words_of(name)) <= _MAX_NAME_WORDS and LOGIN_WORDS.search(" ".join(words)) for name in names
    )


def barrier_of(document: Document, url: str = "", asked_url: str = "") -> Barrier | None:
    """`asked_url` is the URL whose redirects led to `url`."""
    is_moved = bool(asked_url) and urlsplit(asked_url).path.rstrip("/") != urlsplit(url).path.rstrip("/")
    if is_moved and names_login(url.partition("?")[0]) and not names_login(asked_url):
        return Barrier(BarrierKind.LOGIN, url)
    if len(main := document.main_text) > 4 * MAX_NOTICE_LENGTH or len(text := one_line(main)) > _MAX_LENGTH:
        return None
    heading = next((each.heading for each in document.sections if each.is_main and each.heading), "")
    is_short = len(text) <= MAX_NOTICE_LENGTH
    # Many sites have a login box on every page, so a password field alone does not tell.
    asks_for_password = _ASKS_FOR_PASSWORD.search(f"{document.title} {heading}".lower()) or (is_moved and is_short)
    if document.has_login_form and asks_for_password:
        return Barrier(BarrierKind.LOGIN, heading or document.title)
    for words in (heading, *_SITE_NAME_SEPARATOR.split(document.title)):
        for kind, pattern in _HEADINGS.items():
            if pattern.fullmatch(words.lower()) and (is_short or kind is BarrierKind.MISSING):
                return Barrier(kind, words)
    # This is a wiki's offer to write the page. Without noindex, one sentence would be too little to go by.
    if "noindex" in document.robots and (found := _MISSING_SENTENCE.search(main[:600].lower())):
        return Barrier(BarrierKind.MISSING, found[0])
    for kind, pattern in _PHRASES.items() if is_short else ():
        if found := pattern.search(f"{document.title}\n{text}".lower()):
            return Barrier(kind, found[0])
    return None


def is_database_error(text: str, title: str) -> bool:
    """A stack trace of any length may follow. An article about such an error names it in its title."""
    return bool(_DATABASE_ERROR.search(text[:_CRASH_START])) and not _ERROR_WORD.search(title)


def is_crash_message(text: str, title: str) -> bool:
    is_short_one = len(text) < _MAX_CRASH_LENGTH and _CRASH.search(text) and not _CRASH.search(title)
    return bool(is_short_one) or is_database_error(text, title)


def speaks_of_trouble(text: str) -> bool:
    """Many an article does, so this needs other evidence beside it."""
    return bool(_ERROR_WORD.search(text) or any(each.search(text.lower()) for each in _PHRASES.values()))


def is_shell(markup: str, text: str) -> bool:
    """Whether a page is only the shell of a script. `text` is what it says without its scripts."""
    lowered = markup.lower() if len(text) <= _MAX_SHELL_LENGTH else ""
    return "<script" in lowered and lowered.count("<a ") <= ("<noscript" in lowered)
