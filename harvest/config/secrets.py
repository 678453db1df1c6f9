"""Secrets exist only on the wire. Everywhere else ${NAME} stands in their place."""

import json
import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from html.entities import html5
from urllib.parse import quote, quote_plus, unquote

from harvest.arguments import Given
from harvest.errors import ConfigError
from harvest.extract.urls import form_escape, is_web_url, normalise, origin_of, origins_like

VARIABLE = re.compile(r"\$\{(\w+)\}")
MASK = "***"  # stands for a secret that no variable names
# The options whose values are URLs or parts of one
_URL_OPTIONS = {"host", "url", "sitemap", "options", "search_url", "search_prefix"}
_URL_OPTIONS |= {"search_base_url", "search_next_base_url"}
_CREDENTIAL_NAME = re.compile(
    r"key(?!word)|token|secret|pass(?!age)|pwd?(?![a-z])|auth(?!or(?!iz))|(?<![a-z])sig|cred|session|app_?id", re.I
)
_ORIGIN = re.compile(r"(?:\w+://)?[^/?#]*")
# A segment of a path, or a parameter with its value
_URL_PIECE = re.compile(r"(?P<name>[^/?&#=]*=)(?P<value>[^&#]+)|[^/?&#]+")
_PLACEHOLDER_IN_URL = re.compile(r"\$(?:\{|%7B)(\w+)(?:\}|%7D)")
_ORIGIN_BEFORE = re.compile(rb"""(https?):\\?/\\?/([^/\\?\s"'<>]+)[^\s"'<>]*\Z""")
_MAX_URL_START = 500
_MAX_SESSIONS = 20


class Secrets:
    """Reads ${NAME} from the environment, and knows which of the values must not be seen."""

    def __init__(self, *, required: bool = True) -> None:
        self.encoding = "utf-8"  # of the site's URLs
        self._required = required
        self._variables: dict[str, str] = {}  # what each variable was replaced by, with its ${NAME}
        self._values: dict[str, tuple[str, str | None]] = {}  # by placeholder: the value, and its spelling in a URL
        self._hidden: dict[tuple[str, str], str] = {}  # the text before a value and that value, with its stand-in
        self._sessions: dict[str, None] = {}
        self._origins: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._hidden or self._values or self._sessions)

    @property
    def are_in_requests(self) -> bool:
        """Whether some request may hold a placeholder."""
        return bool(self._values)

    def fill(self, given: Given, key: str) -> Given:
        """For a value that stays on this machine, such as a number or a path."""
        return self._replace(given, key, lambda name, value, before: value)

    def fill_option(self, given: Given, key: str) -> Given:
        return self.fill_url(given, key) if key.lower() in _URL_OPTIONS else self.fill(given, key)

    def fill_url(self, given: Given, key: str) -> Given:
        """A secret keeps its placeholder. The site's address, and an ordinary word or number, are filled in."""
        plain = self.fill(given, key).value
        if key.lower() == "url" and "://" not in str(plain):
            return given._replace(value=plain)
        has_origin = key.lower() not in {"options", "search_prefix"}

        def in_url(name: str, value: str, before: str) -> str:
            if has_origin and _ORIGIN.fullmatch(before):
                origin = _ORIGIN.match(before + value)
                assert origin
                start = origin.end() - len(before)
                return value[:start] + self._without_secret_pieces(name, value[start:])
            label = re.split(r"[/?&](?=.)", before)[-1]
            if not _CREDENTIAL_NAME.search(f"{name} {label * label.endswith('=')}"):
                return self._without_secret_pieces(name, value, label)
            return self._hold(name, value, label)

        filled = self._replace(given, key, in_url)
        self.allow(str(filled.value).strip())
        return filled

    def fill_parameter(self, given: Given, key: str) -> Given:
        """As `fill_url`, for the value of a parameter that is yet to be escaped."""

        def in_parameter(name: str, value: str, before: str) -> str:
            if not _is_secret(f"{name} {key}", value):
                return value
            self._values[f"${{{name}}}"] = value, None
            self.add(value, f"${{{name}}}", before=f"{key}={before}")
            return f"${{{name}}}"

        return self._replace(given, key, in_parameter)

    def fill_credential(self, given: Given, key: str, *, may_be_in_urls: bool = False) -> Given:
        """For a header or a login, whose values no record holds unless the site repeats them."""

        def as_it_is(name: str, value: str, before: str) -> str:
            if _is_secret(f"{name} {key}", value):
                self.add(value, f"${{{name}}}")
                if may_be_in_urls:
                    self._values.setdefault(f"${{{name}}}", (value, None))
            return value

        return self._replace(given, key, as_it_is)

    def _replace(self, given: Given, key: str, replacement: Callable[[str, str, str], str]) -> Given:
        if not isinstance(given.value, str):
            return given
        text, *parts = VARIABLE.split(given.value)
        for name, rest in zip(parts[::2], parts[1::2], strict=True):
            if value := os.environ.get(name, "").strip():
                text += (filled := replacement(name, value, text.lstrip()))
                self._variables[filled] = f"${{{name}}}"
            elif self._required:
                raise ConfigError(f"{given.place}{key}: the environment variable {name} is not set")
            else:
                text += f"${{{name}}}"
            text += rest
        return given._replace(value=text)

    def _without_secret_pieces(self, name: str, text: str, label: str = "") -> str:
        """A variable may hold a whole URL, of which only a key or a random segment is secret."""
        if label.endswith("="):
            return text if _is_ordinary(text) else self._hold(name, text, label)
        count = 0

        def without_secret(piece: re.Match[str]) -> str:
            nonlocal count
            parameter, value = piece["name"] or "", piece["value"] or piece[0]
            if not _is_secret(parameter, value):
                return piece[0]
            count += 1
            return parameter + self._hold(f"{name}_{count}" if count > 1 else name, value, parameter)

        return _URL_PIECE.sub(without_secret, text)

    def _hold(self, name: str, value: str, before: str) -> str:
        placeholder = f"${{{name}}}"
        self._values[placeholder] = value, quote(value, "%/:=@" + "?&+,;" * (not before.endswith("=")))
        for spelling in (value, unquote(value)):
            self.add(spelling, placeholder, before=before)
        return placeholder

    def add(self, value: str, placeholder: str = MASK, *, before: str = "") -> None:
        """A value that could be a word of any page is hidden only after `before`, where the requests have it."""
        if len(value) >= 10 or (len(value) >= 8 and not value.isalpha()):
            self._hidden.setdefault(("", value), placeholder)
        elif value and before.strip("/"):
            self._hidden.setdefault((before, value), placeholder)

    def add_if_secret(self, name: str, value: str) -> None:
        if _is_secret(name, value):
            self.add(value)

    def add_sessions(self, values: Iterable[str]) -> None:
        """Earlier ones are kept for a while, as an answer may come from a session that has since been replaced."""
        current = dict.fromkeys(values)
        earlier = [value for value in self._sessions if value not in current]
        self._sessions = dict.fromkeys(earlier[-_MAX_SESSIONS:]) | current

    def allow(self, url: str) -> None:
        """Let requests to this URL's site carry the secrets."""
        if is_web_url(url):
            for origin in origins_like(url):
                bare = origin.replace("://www.", "://")
                self._origins |= {bare, bare.replace("://", "://www.")}

    def reveal_url(self, url: str) -> str:
        """Any page can write a placeholder into a link, so it is filled in only for those who know the value."""
        return self._reveal(url) if self._is_allowed(url) else url

    def reveal_body(self, body: bytes, url: str, *, is_json: bool) -> bytes:
        if not (b"${" in body and self._is_allowed(url)):
            return body
        if not is_json:
            return self._reveal(body.decode("latin-1")).encode("latin-1")
        for placeholder, (value, _) in self._values.items():
            body = body.replace(placeholder.encode(), json.dumps(value)[1:-1].encode())
        return body

    def _is_allowed(self, url: str) -> bool:
        return origin_of(url).lower() in self._origins

    def _reveal(self, text: str) -> str:
        def spelling(found: re.Match[str]) -> str:
            value, in_url = self._values.get(f"${{{found[1]}}}", ("", found[0]))
            return in_url or form_escape(value, self.encoding)

        return _PLACEHOLDER_IN_URL.sub(spelling, text)

    def hide(self, text: str) -> str:
        return self.hide_bytes(text.encode(errors="surrogatepass")).decode(errors="surrogatepass") if self else text

    def hide_bytes(self, data: bytes, *, only_variables: bool = False) -> bytes:
        """With `only_variables`, what `reveal_url` could not put back stays."""
        hidden = self._hidden | {("", value): MASK for value in self._sessions}
        for before, value in sorted(hidden, key=lambda key: -len(key[1])):
            placeholder = hidden[before, value]
            if placeholder in self._values or not only_variables:
                data = self._hide_one(data, _pattern_of(before, value, self.encoding), placeholder)
        return data

    def _hide_one(self, data: bytes, pattern: re.Pattern[bytes], placeholder: str) -> bytes:
        def replacement(found: re.Match[bytes]) -> bytes:
            # The site has itself sent the secret to this host, as a redirect to its file server does.
            start = found.end(1)
            url = placeholder in self._values and _ORIGIN_BEFORE.search(data, max(start - _MAX_URL_START, 0), start)
            if url and (origin := normalise(b"://".join(url.groups()).decode("latin-1"))):
                self._origins.add(origin_of(origin))
            return found[1] + placeholder.encode()

        return pattern.sub(replacement, data)

    def recognise(self, stored_url: str, url: str) -> bool:
        """Whether `stored_url` is `url` with values for its placeholders. Those are hidden from now on."""
        first, *parts = VARIABLE.split(url)
        pattern = "([^&#]+?)".join(map(re.escape, [first, *parts[1::2]]))
        found = re.fullmatch(pattern, stored_url)
        for number, name in enumerate(parts[::2] if found else (), 1):
            assert found
            if found[number] != (placeholder := f"${{{name}}}"):
                label = re.split(r"[/?&](?=.)", stored_url[: found.start(number)])[-1]
                self.add(unquote(found[number]), placeholder, before=label)
        return bool(found)

    def as_written(self, text: str) -> str:
        """With ${NAME} for every variable, secret or not. That names a search in its state, whatever their values."""
        names: dict[str, str] = {}
        for value, name in self._variables.items():
            for encoding in ("utf-8", self.encoding):
                with suppress(UnicodeEncodeError):
                    data = value.encode(encoding)
                    spellings = value, form_escape(value, encoding), quote(data), quote(data, ""), quote_plus(data)
                    names |= dict.fromkeys(spellings, name)
        patterns = [re.escape(each) if len(each) > 3 else rf"\b{re.escape(each)}\b" for each in names]
        return re.sub("|".join(sorted(patterns, key=len, reverse=True)) or "(?!)", lambda found: names[found[0]], text)

    def is_in(self, text: str) -> bool:
        return any(f"${{{name}}}" in self._values for name in _PLACEHOLDER_IN_URL.findall(text))

    def without_credentials(self, url: str) -> str:
        """For a link that is published, where a parameter with a placeholder would be of no use."""
        address, _, query = url.partition("#")[0].partition("?")
        pairs = query.split("&")
        kept = [pair for pair in pairs if not self.is_in(pair)]
        if kept == pairs:
            return url
        return (f"{address}?{'&'.join(kept)}" if kept else address) + "".join(url.partition("#")[1:])


def _is_secret(name: str, value: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name)) or not _is_ordinary(value)


def _is_ordinary(value: str) -> bool:
    """Whether it is short, or made of words and numbers as people write them, such as en-GB or python3.11."""

    def is_word(part: str) -> bool:
        letters = part.rstrip("0123456789")
        is_spelled = (
            letters.isalpha() and len(letters) <= 15 and (letters[1:] == letters[1:].lower() or len(letters) < 7)
        )
        return len(part) - len(letters) <= 4 if is_spelled else not letters and len(part) <= 8

    return len(value) < 8 or all(map(is_word, re.findall(r"[^\W_]+", value)))


@lru_cache(maxsize=256)
def _pattern_of(before: str, value: str, encoding: str) -> re.Pattern[bytes]:
    """Matches the value however each of its characters is escaped. The first group is the text before it."""
    start, rest = (b"".join(_spellings_of(each, encoding) for each in text) for text in (before, value))
    return re.compile(b"(%b)%b%b" % (start, rest, rb"(?![\w-])" * bool(before)))


def _spellings_of(character: str, encoding: str) -> bytes:
    """A character as it stands, percent-encoded, as a reference of HTML, and as an escape of JSON or JavaScript."""
    code = ord(character)
    encoded = {character.encode(each, "ignore") for each in ("utf-8", "cp1252", encoding)} - {b""}
    literal = {
        *encoded,
        json.dumps(character)[1:-1].encode(),
        *{" ": [b"+"], "/": [rb"\/"], "'": [rb"\'"]}.get(character, ()),
    }
    names = [name.encode() for name, text in html5.items() if text == character and name.endswith(";")]
    references = b"|".join([b"#0*%d;" % code, b"#x0*%x;" % code, *names])
    escapes = [b"".join(b"%%(?:25)*%02x" % byte for byte in each) for each in encoded]
    escapes += [b"&(?:amp;)*(?:%b)" % references, rb"\\u%04x" % code, rb"\\x%02x" % code]
    return b"(?:(?i:%b)|%b)" % (b"|".join(escapes), b"|".join(map(re.escape, sorted(literal, key=len, reverse=True))))
