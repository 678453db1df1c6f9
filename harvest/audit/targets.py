"""What following a reference comes to."""

import re
from typing import TYPE_CHECKING, NamedTuple

from harvest.audit.readings import Entry
from harvest.crawl.causes import Cause
from harvest.crawl.folder import OUTSIDE

if TYPE_CHECKING:
    from harvest.audit.graph import Site

BROKEN = "broken"
SOFT_404 = "soft 404"
TRAP = "trap"
UNCERTAIN = "uncertain"  # it was asked for, and the answer says nothing about what a visitor would get
NOT_ASKED = "not asked"
REDIRECTED = "redirected"

LOOP = "redirect loop"

_NOT_FINAL = {"redirect", "forbidden"}
_PERMANENT = {301, 308}
# These turn away a crawler, ask for a login, or are harvest's own limits.
_NO_EVIDENCE = {Cause.UNAUTHORIZED, Cause.RATE_LIMITED, Cause.TOO_LARGE, Cause.PRIVATE_ADDRESS}
_NO_EVIDENCE |= {Cause.UNREADABLE, Cause.READER_DIED}
_ABOUT_MISSING_PAGES = re.compile("404|not.?found", re.IGNORECASE)


class TargetStatus(NamedTuple):
    kind: str
    message: str
    hops: list[str]


def judge(site: "Site") -> dict[str, TargetStatus]:
    unusual = [
        each.url for each in site.entries.values() if each.error or each.missing_phrase or each.kind in _NOT_FINAL
    ]
    # Without a network, every host would seem to be gone.
    is_online = any(each.status and not site.is_on_site(each.url) for each in site.entries.values())
    verdicts = {url: found for url in unusual if (found := _judge_url(site, url, is_online=is_online))}
    if site.folder:
        outside = (url for url in site.targets if site.is_on_site(url) and url not in site.entries)
        base = site.summary["base_url"].partition("//")[2]
        verdicts |= {url: TargetStatus(NOT_ASKED, OUTSIDE, [url]) for url in outside if base not in f"{url}/"}
    return verdicts


def _judge_url(site: "Site", url: str, *, is_online: bool) -> TargetStatus | None:
    hops = site.hops(url)
    last = site.entries.get(hops[-1])
    kind, reason = _judge_answer(last, is_on_site=site.is_on_site(hops[-1]), is_online=is_online) if last else ("", "")
    if len(hops) == 1:
        is_meant = kind == SOFT_404 and (site.folder or _ABOUT_MISSING_PAGES.search(site.short(url)))
        return TargetStatus(kind, reason, hops) if kind and not is_meant else None
    way = " → ".join(map(site.short, hops[1:]))
    if kind in {"", NOT_ASKED}:
        # Another site's temporary redirect is its own business, and a folder's added slash or https is only assumed.
        is_assumed = site.folder and len({hop.partition(":")[2].replace("/", "") for hop in hops}) == 1
        is_worth_saying = not is_assumed if site.is_on_site(url) else site.entries[url].status in _PERMANENT
        if not is_worth_saying:
            return TargetStatus(kind, reason, hops) if kind else None
        return TargetStatus(REDIRECTED, f"redirects to {way}", hops)
    return TargetStatus(kind, f"{reason}, after redirecting to {way}", hops)


def _judge_answer(entry: Entry, *, is_on_site: bool, is_online: bool) -> tuple[str, str]:
    """The kind of verdict and its reason, or empty strings if all is well."""
    error = entry.error or ""
    if entry.kind == "forbidden":
        return NOT_ASKED, "robots.txt forbids it"
    if entry.cause == Cause.OUTSIDE_FOLDER:
        return NOT_ASKED, error
    if entry.kind == "redirect":
        # Other sites send a client without their cookies round in circles.
        return BROKEN if is_on_site else UNCERTAIN, LOOP
    if not error:
        phrase = entry.missing_phrase
        return (SOFT_404, f'answers {entry.status}, but says "{phrase}"') if phrase else ("", "")
    if entry.cause == Cause.TRAP:
        return TRAP, error.removeprefix("trap: ")
    if not is_on_site:
        is_gone = entry.cause == Cause.GONE or (is_online and entry.cause == Cause.NO_HOST)
        return BROKEN if is_gone else UNCERTAIN, error
    return UNCERTAIN if entry.cause in _NO_EVIDENCE else BROKEN, error
