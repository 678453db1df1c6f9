"""The Apprise URLs of a job's `notify`, and what their services make of a text."""

import logging
import re
from typing import Any
from urllib.parse import quote

from harvest.arguments import Given
from harvest.errors import ConfigError

# Apprise takes these for plain text, but they render Markdown in any message.
_READ_MARKDOWN = {"Discord", "Guilded", "Mattermost", "Zulip", "Google Chat", "Nextcloud Talk", "Revolt", "Stoat"}
_MARKUP = re.compile(r"[\\`*_~\[\]<>|#@$]|&\w+;|:[\w+-]+:|^[-+=/]|^\d+[.)] ")
# For the number of a part, and what a service puts round the title
_MARGIN = 40


def split_targets(text: str) -> list[str]:
    return [url for url in re.split(r"\s*,\s*(?=\w+://|\$\{)|\s+", text.strip()) if url]


def service_for(url: str) -> Any:
    """None if Apprise cannot use the URL."""
    import apprise

    # Its messages quote URLs and tokens.
    logging.getLogger("apprise").disabled = True
    if (service := apprise.Apprise.instantiate(url)) is None:
        return None
    # A service would refuse an overlong alert every time, and so hold up the later ones.
    if "overflow=" not in url.lower():
        service.overflow_mode = apprise.OverflowMode.SPLIT
    if url.lower().startswith("mailto"):
        # One refused copy would fail the whole mail, and the others would get it again on every call.
        copies = sorted({*service.cc, *service.bcc} - {address for _, address in service.targets})  # type: ignore[attr-defined]
        vars(service).update(targets=[*service.targets, *((False, each) for each in copies)], cc=set(), bcc=set())  # type: ignore[attr-defined]
    return service


def messages_for(service: Any, title: str, body: str) -> list[tuple[str, str]]:
    """Titles and bodies that the service shows as text, each of as many whole entries as fit."""
    from apprise.conversion import convert_between

    target_format = service.resolve_format("text")
    if target_format == "text" and service.service_name in _READ_MARKDOWN:
        body = "\n".join(map(_without_markdown, body.split("\n")))

    def size(text: str) -> int:
        return len(convert_between("text", target_format, text))  # type: ignore[no-untyped-call]

    room = service.body_maxlen - size(title) - _MARGIN if service.overflow_mode == "split" else 0
    bodies, used = [""], 0
    for entry in re.split(r"(?<=\n\n)", body):
        for piece in entry.splitlines(keepends=True) if size(entry) > room else [entry]:
            if used and used + size(piece) > room > 0:
                bodies, used = [*bodies, ""], 0
            bodies[-1], used = bodies[-1] + piece, used + size(piece)
    bodies = [each.strip() for each in bodies if each.strip()]
    return [(title + f" ({number}/{len(bodies)})" * (len(bodies) > 1), each) for number, each in enumerate(bodies, 1)]


def _without_markdown(line: str) -> str:
    """Code is the one way to quote that they share. Zulip knows no backslash."""
    if re.fullmatch(r"https?://\S+", line):
        return re.sub(r"[\[\]()<>*`|\\]|(?<![\w/])@", lambda found: quote(found[0]), line)
    return "`{}`".format(line.replace("`", "'")) if _MARKUP.search(line) else line


def check_targets(given: Given) -> None:
    for number, url in enumerate(split_targets(given.value), 1):
        if "${" not in url and not service_for(url):
            raise ConfigError(f"{given.place}notify: target {number} is not a URL that Apprise knows")
