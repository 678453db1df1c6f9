"""One spelling for each URL."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import quote_plus, unquote, urlsplit

from ada_url import join_url, normalize_url
from w3lib.url import safe_url_string

MAX_URL_LENGTH = 4096

_DEFAULT_PORTS = {"http": 80, "https": 443}
_SESSION = r"jsessionid|phpsessid|aspsessionid\w*|sessid|cfid|cftoken|oscsid|zenid"
_TRACKING = r"utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|igshid|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi"
_TRACKING += r"|srsltid|gad_source|gad_campaignid|mkt_tok|(?:mtm|pk)_(?:campaign|source|medium|kwd|keyword|content|cid)"
_PATH_SESSION = re.compile(rf";(?:{_SESSION}|session_?id)=[^/;]*", re.IGNORECASE)
# A short sid or session_id more likely numbers a story, or a session of a conference.
_NOISE_PARAMETER = re.compile(
    rf"(?:{_SESSION}|{_TRACKING})(?:=|$)|sid=[0-9a-f]{{32}}$|session_?id=(?!\d{{1,9}}$)", re.IGNORECASE
)
_PERCENT_ESCAPE = re.compile("%[0-9a-fA-F]{2}")
_ESCAPED_PLACEHOLDER = re.compile(r"\$%7B(\w+)%7D")
_UNRESERVED = re.compile(r"[\w.~-]", re.ASCII)
# Most URLs: those that need nothing beyond the WHATWG rules
_PLAIN = re.compile(r"https?://[a-z0-9.-]+(?::\d+)?(?:/(?!\.\.?(?:/|$))[\w.~-]*+)++", re.ASCII)


@lru_cache(maxsize=20_000)
def normalise(url: str, encoding: str = "utf-8") -> str | None:
    """The URL without fragment, credentials, session ids or tracking. None unless it is a usable http(s) URL."""
    try:
        address, rest = _split(url.strip())
        spelled = normalize_url(address) + rest
        if is_plain(spelled) and len(url) <= MAX_URL_LENGTH:
            return spelled
        parts = urlsplit(safe_url_string(spelled, encoding))
        host, port = parts.hostname, parts.port
    except ValueError:
        return None
    if parts.scheme not in _DEFAULT_PORTS or not host or len(url) > MAX_URL_LENGTH:
        return None
    authority = f"[{host}]" if ":" in host else host
    if port not in {None, _DEFAULT_PORTS[parts.scheme]}:
        authority += f":{port}"
    path = _PERCENT_ESCAPE.sub(_canonical_escape, _PATH_SESSION.sub("", parts.path)) or "/"
    query = "&".join(pair for pair in parts.query.split("&") if pair and not _NOISE_PARAMETER.match(pair))
    return with_placeholders(f"{parts.scheme}://{authority}{path}{'?' if query else ''}{query}")


def with_placeholders(url: str) -> str:
    """Undo the escaping of each ${NAME}, which stands for a secret."""
    return _ESCAPED_PLACEHOLDER.sub(r"${\1}", url) if "$" in url else url


def _canonical_escape(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if _UNRESERVED.match(character) else escape[0].upper()


def join(base: str, reference: str) -> str:
    """The absolute form of a reference by the WHATWG rules, or "" if it is malformed.

    The query and the fragment stay as written, as the spelling of a query depends on the page's encoding.
    """
    address, rest = _split(reference.strip())
    if address.lower().startswith(("javascript:", "mailto:")):
        return address + rest
    if not address and rest[:1] != "?":
        return base.partition("#")[0] + rest
    try:
        joined = join_url(_split(base)[0], address) if is_web_url(base) else normalize_url(address)
        return with_placeholders(joined) + rest
    except ValueError:
        # A feed that was read from a file has no base.
        return "" if is_web_url(base) else address + rest


def _split(url: str) -> tuple[str, str]:
    """What stands before the query or the fragment, and the rest."""
    address = url.partition("#")[0].partition("?")[0]
    return address, url[len(address) :]


@lru_cache(maxsize=20_000)
def resolve(base: str, reference: str, encoding: str = "utf-8") -> str | None:
    return normalise(join(base, reference), encoding)


def redirect_chain(url: str, target_of: Callable[[str], str | None]) -> list[str]:
    """The URL and each one that it redirects to in turn. In a loop, the last one stands there twice."""
    chain, left = [url], set[str]()
    while chain[-1] not in left and (target := target_of(chain[-1])):
        left.add(chain[-1])
        chain.append(target)
    return chain


def is_plain(url: str) -> bool:
    """Whether it is ASCII with no query and nothing to escape."""
    return bool(_PLAIN.fullmatch(url))


def is_web_url(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


def origin_of(url: str) -> str:
    """Scheme, host and port of an absolute URL."""
    return "/".join(url.partition("?")[0].split("/", 3)[:3])


def origins_like(url: str) -> frozenset[str]:
    """The URL's own origin, and the same over https."""
    plain = normalise(url)
    return frozenset({origin_of(url).lower(), origin_of(plain), f"https://{authority_of(plain)}"} if plain else ())


def authority_of(url: str) -> str:
    """Host and port of an absolute URL."""
    return origin_of(url).partition("//")[2]


def folder_of(url: str) -> str:
    """An absolute URL up to the last slash of its path."""
    address = url.partition("?")[0]
    return address[: address.rfind("/") + 1] if address.count("/") > 2 else f"{address}/"


def form_escape(value: str, encoding: str) -> str:
    """As WWW::Search does it: every byte but letters and digits."""
    return re.sub(r"[-_.~]", lambda mark: f"%{ord(mark[0]):02X}", quote_plus(value, encoding=encoding))


def without_parameters(url: str, names: Sequence[str]) -> str:
    """A name may have * for any characters."""
    address, _, query = url.partition("?")
    kept = [
        pair
        for pair in query.split("&")
        if not any(fnmatchcase(unquote(pair.partition("=")[0]), name.replace("[", "[[]")) for name in names)
    ]
    return f"{address}?{'&'.join(kept)}" if query and kept else address
