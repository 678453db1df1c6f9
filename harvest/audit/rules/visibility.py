"""What keeps pages out of search engines, or confuses them."""

import re
from collections import ChainMap
from collections.abc import Iterator

from harvest.audit.graph import Site
from harvest.audit.iso_codes import LANGUAGES, REGIONS
from harvest.audit.readings import Entry, is_same_page, names_another_page
from harvest.audit.registry import ERROR, NOTE, WARNING, Fault, page_rule, site_rule
from harvest.audit.rules.references import faults_of, role_of, unlinked
from harvest.audit.targets import BROKEN, REDIRECTED
from harvest.extract.document import Document, Link
from harvest.extract.urls import is_web_url, origin_of
from harvest.items import Resource
from harvest.recognise.likeness import similarity

MAX_DEPTH = 4
SITE_WIDE_SHARE = 0.8

_LANGUAGE_TAG = re.compile(r"([a-z]{2})(?:-[a-z]{4})?(?:-([a-z]{2})|-\d{3})?")


def is_hidden_site_wide(site: Site) -> bool:
    """Pages with a query do not count, as wikis and shops rightly hide most of those."""
    plain = [page for page in site.pages if "?" not in page.url and not page.refresh]
    hidden = sum(page.noindex for page in plain)
    if hidden > 1 and hidden >= SITE_WIDE_SHARE * len(plain):
        return True
    before, now = site.summary.get("pages_without_noindex_before", 0), sum(not page.noindex for page in site.pages)
    return bool(now < before / 2 and len(site.pages) - now > before / 2)


@site_rule(
    "noindex-site",
    ERROR,
    title="The site tells search engines to drop it",
    reason="Most pages say noindex, so they will vanish from search results.",
    remedy="Remove noindex from the template's robots meta tag, or from the X-Robots-Tag header.",
    needs_refresh=False,
)
def noindex_site(site: Site) -> Iterator[Fault]:
    return _hidden_pages(site) if is_hidden_site_wide(site) else iter(())


@site_rule(
    "blocked-site",
    ERROR,
    title="robots.txt bars search engines from the site",
    reason="Googlebot may not read the start page, nor most others.",
    remedy="Remove the Disallow line from robots.txt.",
)
def blocked_site(site: Site) -> Iterator[Fault]:
    if _is_blocked(site):
        yield Fault("forbids Googlebot the site", f"{origin_of(site.home)}/robots.txt")


def _is_blocked(site: Site) -> bool:
    home = site.entries.get(site.destination(site.home))
    return bool(home and home.is_disallowed) and sum(page.is_disallowed for page in site.pages) * 2 > len(site.pages)


@site_rule(
    "noindex",
    NOTE,
    title="Pages hidden from search engines",
    reason="They say noindex.",
    remedy="Nothing, if that is intended.",
    needs_refresh=False,
)
def noindex(site: Site) -> Iterator[Fault]:
    return iter(()) if is_hidden_site_wide(site) else _hidden_pages(site)


def _hidden_pages(site: Site) -> Iterator[Fault]:
    return (Fault("says noindex", page.url) for page in site.pages if page.noindex and not page.refresh)


@site_rule(
    "broken-canonical",
    ERROR,
    title="Broken canonical addresses",
    reason="The page asks search engines to list an address that does not work in its place.",
    remedy="Correct the canonical link.",
)
def broken_canonical(site: Site) -> Iterator[Fault]:
    return faults_of(site, BROKEN, "canonical")


@site_rule(
    "sitemap-conflict",
    ERROR,
    title="Sitemap pages that search engines may not list",
    reason="The sitemap offers the page, but noindex or robots.txt keeps it out.",
    remedy="Lift the ban, or take the page out of the sitemap.",
)
def sitemap_conflict(site: Site) -> Iterator[Fault]:
    # The ban is then the one cause, and the sitemap is right.
    is_site_wide = is_hidden_site_wide(site)
    for sitemap, link in () if _is_blocked(site) else site.sitemap_links():
        if (entry := site.entries.get(link.url)) and entry.is_disallowed:
            yield Fault("robots.txt forbids it", sitemap.url, link)
        elif entry and entry.noindex and not is_site_wide:
            yield Fault("it says noindex", sitemap.url, link)


@site_rule(
    "broken-sitemap",
    WARNING,
    title="Broken sitemaps and sitemap entries",
    reason="Search engines are sent to addresses that do not work.",
    remedy="Build the sitemap again, or correct its address in robots.txt.",
)
def broken_sitemap(site: Site) -> Iterator[Fault]:
    yield from faults_of(site, BROKEN, "sitemap")
    # Only a sitemap, or robots.txt, leads a crawl to what no page names. Removed pages are changes, not faults.
    yield from (Fault(why, entry.url) for entry, why in unlinked(site, BROKEN) if entry.change != "removed")


@site_rule(
    "sitemap-not-canonical",
    WARNING,
    title="Sitemap entries that lead elsewhere",
    reason="They redirect, or name another page as canonical.",
    remedy="List the final address.",
)
def sitemap_not_canonical(site: Site) -> Iterator[Fault]:
    yield from faults_of(site, REDIRECTED, "sitemap")
    for sitemap, link in site.sitemap_links():
        if (entry := site.entries.get(link.url)) and names_another_page(entry):
            yield Fault(f"its canonical address is {site.short(entry.canonical or '')}", sitemap.url, link)


@site_rule(
    "not-in-sitemap",
    NOTE,
    title="Pages that the sitemap lacks",
    reason="Search engines find them later, through links alone.",
    remedy="Add them to the sitemap.",
)
def not_in_sitemap(site: Site) -> Iterator[Fault]:
    listed = {site.destination(link.url) for _, link in site.sitemap_links()}
    for page in site.pages if listed else ():
        if page.is_indexable and page.url not in listed and page.canonical not in listed:
            yield Fault("is not in the sitemap", page.url)


@site_rule(
    "orphan",
    WARNING,
    title="Orphans",
    reason="No link leads there from the start page, so visitors cannot find them.",
    remedy="Link to the page, or remove it.",
)
def orphan(site: Site) -> Iterator[Fault]:
    if site.summary.get("is_capped"):
        return
    listed = (site.entries.get(link.url) for _, link in site.sitemap_links())
    reached = ChainMap({}, site.parents)
    for page in [*site.pages, *(entry for entry in listed if entry and not entry.is_record)]:
        if page.is_indexable and site.inlinks[page.url] < 1 and page.url != site.destination(site.home):
            site.walk(page.url, reached)
            yield Fault("no page links to it", page.url)
    # One link mends a whole group, so its top page stands for it.
    unreached = [page.url for page in site.pages if page.is_indexable and page.url not in reached]
    for url in sorted(unreached, key=len):
        if url not in reached:
            behind = site.walk(url, reached) - 1
            yield Fault("only unreachable pages link to it" + f"; {behind:,} more lie behind it" * bool(behind), url)


@site_rule(
    "deep-page",
    NOTE,
    title="Deep pages",
    reason=f"They lie more than {MAX_DEPTH} clicks from the start page, where few visitors and crawlers go.",
    remedy="Link to them from a page nearer the start.",
    needs_refresh=False,
)
def deep_page(site: Site) -> Iterator[Fault]:
    for page in site.pages:
        if page.is_indexable and (depth := site.depths.get(page.url, 0)) > MAX_DEPTH:
            yield Fault(f"{depth} clicks from the start page", page.url)


@page_rule(
    "invalid-canonical",
    WARNING,
    title="Unusable canonical links",
    reason="Search engines ignore a canonical link that is no web address, or that another one contradicts.",
    remedy="Give the page one canonical link, with its https: address.",
)
def invalid_canonical(page: Resource, document: Document) -> Iterator[Fault]:
    if not document.canonical:
        return
    if not is_web_url(document.canonical):
        yield Fault(f"{document.canonical} is no http(s) address")
    elif len(urls := {link.url for link in document.links if link.rel and role_of(link) == "canonical"}) > 1:
        yield Fault(f"names {' and '.join(sorted(urls))}")


@site_rule(
    "canonical-conflict",
    WARNING,
    title="Canonical conflicts",
    reason="The page names as canonical an address that search engines will not list for it.",
    remedy="Name the page's own address, or that of the page which it repeats.",
)
def canonical_conflict(site: Site) -> Iterator[Fault]:
    for page in site.pages:
        if page.canonical and page.canonical != page.url and not page.noindex:
            reason = _why_not_listed(site, page.canonical) or _why_not_the_start_page(site, page)
            for _, link in site.links_to([page.canonical] if reason else [], [page]):
                if role_of(link) == "canonical":
                    yield Fault(reason, page.url, link)


def _why_not_listed(site: Site, url: str) -> str:
    if (verdict := site.verdicts.get(url)) and verdict.kind == REDIRECTED:
        return verdict.message
    if not (target := site.entries.get(url)):
        return ""
    if target.noindex or target.is_disallowed:
        return "it says noindex" if target.noindex else "robots.txt forbids it"
    return f"it names {site.short(target.canonical or '')} as canonical" if names_another_page(target) else ""


def _why_not_the_start_page(site: Site, page: Entry) -> str:
    """A template that names the start page on every page."""
    home = site.entries.get(site.destination(site.home))
    if not home or page.refresh or "?" in page.url or not names_another_page(page):
        return ""
    is_other = page.title != home.title and similarity(page.sketch, home.sketch) < 0.5
    return "it is the start page, which has other content" if is_other and page.canonical == home.url else ""


@site_rule(
    "broken-hreflang",
    WARNING,
    title="Broken hreflang addresses",
    reason="A translation that the page names does not work.",
    remedy="Correct or remove the hreflang link.",
)
def broken_hreflang(site: Site) -> Iterator[Fault]:
    return faults_of(site, BROKEN, "hreflang")


@site_rule(
    "hreflang-conflict",
    WARNING,
    title="hreflang conflicts",
    reason="Search engines ignore translations that do not name each other, or that they cannot list.",
    remedy="Give every translation the same set of hreflang links, with one canonical address for each language.",
)
def hreflang_conflict(site: Site) -> Iterator[Fault]:
    for page in site.pages:
        alternates = page.alternates if page.is_indexable else []
        for link in alternates:
            if reason := _hreflang_fault(site, page, link, alternates):
                yield Fault(reason, page.url, link)


def _hreflang_fault(site: Site, page: Entry, link: Link, alternates: list[Link]) -> str:
    code = _LANGUAGE_TAG.fullmatch(written := link.text.strip().lower())
    if written != "x-default" and not (code and code[1] in LANGUAGES and (not code[2] or code[2] in REGIONS)):
        return f"{link.text} is no language code like en or en-GB"
    if any(other.text.lower() == link.text.lower() and other.url != link.url for other in alternates):
        return f"{link.text} has several addresses"
    if reason := _why_not_listed(site, link.url):
        return reason
    target = site.entries.get(link.url)
    named = target.alternate_urls if target else []
    names_back = page.url in named or page.canonical in named or any(is_same_page(url, page.url) for url in named)
    return "" if names_back or not target or target.anchors is None else "it does not name this page in return"
