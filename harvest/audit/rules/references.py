"""Links and assets that do not lead where they should."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from harvest.audit.graph import Site
from harvest.audit.readings import SITEMAP_ELEMENTS, Entry, is_error_page, leads_somewhere
from harvest.audit.registry import ERROR, NOTE, WARNING, Fault, page_rule, site_rule
from harvest.audit.targets import BROKEN, LOOP, NOT_ASKED, REDIRECTED, SOFT_404, TRAP, UNCERTAIN
from harvest.crawl.causes import Cause
from harvest.extract.document import ASSET, LINK, MEDIA, Document, Link
from harvest.extract.links import MALFORMED
from harvest.extract.urls import is_web_url, origin_of
from harvest.items import Resource

_FRAMES = {"frame", "iframe"}


def role_of(link: Link) -> str:
    if link.element in SITEMAP_ELEMENTS:
        return "sitemap"
    if link.element == "link" and link.rel == "hreflang":
        return "hreflang"
    if link.element == "link" and "canonical" in link.rel:
        return "canonical"
    is_loaded = link.kind in {MEDIA, ASSET} or link.element in _FRAMES or "image" in link.rel
    return "asset" if is_loaded else "link"


def faults_of(site: Site, verdict_kind: str, *roles: str) -> Iterator[Fault]:
    for source, link, verdict in site.judged_links:
        if verdict.kind != verdict_kind:
            continue
        role = role_of(link)
        # An error page is served under other URLs, so generators make up the ones that it gives for itself.
        is_made_up = role in {"canonical", "hreflang"} and is_error_page(source.url)
        if (not roles or role in roles) and not is_made_up:
            yield Fault(verdict.message, source.url, link)


def unlinked(site: Site, verdict_kind: str) -> Iterator[tuple[Entry, str]]:
    """What failed, with the reason, though no page refers to it."""
    reached = {hop for url in site.verdicts if url in site.targets for hop in site.verdicts[url].hops}
    for url, verdict in site.verdicts.items():
        if verdict.kind == verdict_kind and url not in reached and (entry := site.entries[url]).kind == "error":
            yield entry, verdict.message


@site_rule(
    "broken-link",
    ERROR,
    title="Broken links",
    reason="Visitors who follow them get an error.",
    remedy="Correct or remove the link, or redirect the old address.",
    needs_refresh=False,
)
def broken_link(site: Site) -> Iterator[Fault]:
    return faults_of(site, BROKEN, "link")


@site_rule(
    "broken-asset",
    ERROR,
    title="Broken images and other assets",
    reason="An image, script, stylesheet, font or frame does not load.",
    remedy="Restore the file, or correct its address.",
)
def broken_asset(site: Site) -> Iterator[Fault]:
    return faults_of(site, BROKEN, "asset")


@page_rule(
    "invalid-link",
    ERROR,
    title="Addresses that are no web URL",
    reason="Browsers cannot follow or load them.",
    remedy="Correct the address.",
)
def invalid_link(page: Resource, document: Document) -> Iterator[Fault]:
    malformed = (link for link in document.links if link.rel == MALFORMED)
    return (Fault("is no valid web URL", link=link._replace(url="")) for link in malformed)


@site_rule(
    "soft-404",
    ERROR,
    title="Links to pages that say they are missing",
    reason="The server answers 200, but visitors read that the page does not exist.",
    remedy="Correct or remove the link, and have the server answer 404.",
)
def soft_404(site: Site) -> Iterator[Fault]:
    return faults_of(site, SOFT_404)


@site_rule(
    "broken-fragment",
    ERROR,
    title="Links to missing sections",
    reason="The page has no element with that id, so visitors land at its top.",
    remedy="Correct what follows the #, or give the section its id back.",
)
def broken_fragment(site: Site) -> Iterator[Fault]:
    missing = {url: found for url, names in site.fragments.items() if (found := _missing_fragments(site, url, names))}
    for source, link in site.links_to(missing):
        # An error page needs a <base>, which turns the links of its own headings to another page.
        is_unavoidable = link.href.startswith("#") and link.url != source.url and is_error_page(source.url)
        if link.kind == LINK and link.fragment in missing[link.url] and not is_unavoidable:
            yield Fault("the page has no such id", source.url, link)


def _missing_fragments(site: Site, url: str, fragments: set[str]) -> set[str]:
    """A page that sends visitors on is taken to pass the fragment along."""
    for page in map(site.entries.get, site.way_from(url)):
        if page and page.kind == "redirect":
            continue
        if not page or (ids := page.anchors) is None or (page.missing_phrase and url in site.verdicts):
            break
        anchors = set(ids)
        fragments = {fragment for fragment in fragments - anchors if not leads_somewhere(fragment, anchors)}
        if not page.refresh:
            return fragments
    return set()


@site_rule(
    "redirect-loop",
    ERROR,
    title="Redirect loops",
    reason="Visitors are sent round and never arrive.",
    remedy="Remove one of the redirects, from the server's rules or from a page's refresh tag.",
    needs_refresh=False,
)
def redirect_loop(site: Site) -> Iterator[Fault]:
    reported: set[str] = set()
    ways = [verdict.hops for verdict in site.verdicts.values() if verdict.kind == BROKEN]
    ways += [site.way_from(page.url) for page in site.pages if page.refresh]
    for *before, last in sorted(ways):
        is_loop = last in before or ((entry := site.entries.get(last)) and entry.cause == Cause.REDIRECT_LOOP)
        if is_loop and last not in reported:
            loop = [*before[before.index(last) :], last] if last in before else [last]
            reported.update(loop)
            yield Fault(" → ".join(map(site.short, loop)) if len(loop) > 1 else LOOP, min(loop))


@site_rule(
    "mixed-content",
    ERROR,
    title="Blocked http: content",
    reason="On an https: page, browsers refuse scripts, stylesheets and frames that come over http:.",
    remedy="Load it over https:.",
)
def mixed_content(site: Site) -> Iterator[Fault]:
    return (Fault("loaded over http:", source.url, link) for source, link in _insecure(site) if _is_active(link))


@site_rule(
    "mixed-media",
    WARNING,
    title="Media over http:",
    reason="On an https: page, browsers try https: for them, and show nothing if that fails.",
    remedy="Load it over https:.",
)
def mixed_media(site: Site) -> Iterator[Fault]:
    return (Fault("loaded over http:", source.url, link) for source, link in _insecure(site) if not _is_active(link))


def _insecure(site: Site) -> Iterator[tuple[Entry, Link]]:
    secure = [source for source in site.sources if source.url.startswith("https:")]
    plain = (url for url in (site.targets if secure else ()) if url.startswith("http:"))
    # Browsers trust the visitor's own machine.
    is_local = cache(is_loopback)
    remote = [url for url in plain if not is_local(origin_of(url))]
    for source, link in site.links_to(remote, secure):
        if link.kind in {MEDIA, ASSET} or link.element in _FRAMES:
            yield source, link


def _is_active(link: Link) -> bool:
    return link.element in {"script", "object", "embed", *_FRAMES} or "stylesheet" in link.rel


@page_rule(
    "link-above-root",
    WARNING,
    title="Links that climb above the site's root",
    reason="Browsers drop a ../ too many, so they work only as long as the site lies at the top of its host.",
    remedy="Remove the surplus ../.",
)
def link_above_root(page: Resource, document: Document) -> Iterator[Fault]:
    too_many = "../" * (page["url"].partition("?")[0].count("/") - 2)
    for link in document.links:
        if too_many in link.href and link.href.removeprefix("./").startswith(too_many):
            yield Fault("has a ../ too many", link=link)


@site_rule(
    "missing-base-path",
    WARNING,
    title="Links that lack the site's path",
    reason="They lead out of the folder, though it has a file of that name.",
    remedy="Start the link with the site's path, or make it relative.",
)
def missing_base_path(site: Site) -> Iterator[Fault]:
    for fault in faults_of(site, NOT_ASKED):
        if fault.link and (meant := _inside_folder(site, fault.link.url)):
            yield fault._replace(message=f"probably means {site.short(meant)}")


def _inside_folder(site: Site, url: str) -> str | None:
    """For a URL outside the folder, the same path inside it, if that has a file."""
    path = url.removeprefix(f"{origin_of(url)}/")
    is_meant = path and site.files and not url.startswith(site.files.base_url) and site.files.has_file(path)
    return site.summary["base_url"] + path if is_meant else None


@site_rule(
    "local-link",
    WARNING,
    title="Links to localhost",
    reason="They lead to the visitor's own machine, where the author's preview does not run.",
    remedy="Link to the published address. If it is meant, add data-harvest-ignore to the link.",
)
def local_link(site: Site) -> Iterator[Fault]:
    # A site that is itself served on this machine may well link to its neighbours there.
    own = None if site.folder else urlsplit(site.home).hostname
    is_local = cache(is_loopback)
    local = (url for url in site.targets if not site.is_on_site(url) and is_local(origin_of(url)))
    for source, link in site.links_to([url for url in local if urlsplit(url).hostname != own]):
        yield Fault("leads to the visitor's own machine", source.url, link)


@page_rule(
    "relative-error-page",
    WARNING,
    title="Relative addresses on the error page",
    reason="Hosts show 404.html under any missing URL, and from other folders these lead nowhere.",
    remedy="Start them with /.",
)
def relative_error_page(page: Resource, document: Document) -> Iterator[Fault]:
    for link in document.links if page["url"].endswith("/404.html") and not document.has_base else ():
        if link.href.strip()[:1] not in {"", "/", "#", "?"} and not is_web_url(link.href.strip()):
            yield Fault("is relative", link=link)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ip_address(host).is_loopback or ip_address(host).is_unspecified
    return f".{host}".endswith(".localhost")


@site_rule(
    "unchecked-link",
    WARNING,
    title="Could not be checked",
    reason="The server turned the crawler away, or gave no usable answer. It may work for visitors.",
    remedy="Try it in a browser. If it works, add it to the ignore file.",
    needs_refresh=False,
)
def unchecked_link(site: Site) -> Iterator[Fault]:
    for fault in faults_of(site, UNCERTAIN):
        yield fault._replace(message=f"could not be checked: {fault.message}")
    yield from (Fault(f"could not be checked: {why}", entry.url) for entry, why in unlinked(site, UNCERTAIN))


@site_rule(
    "stale-page",
    WARNING,
    title="Unanswered addresses",
    reason="They failed in this run, so the audit read their last good version.",
    remedy="Look into the server's log, and crawl again.",
    needs_refresh=False,
)
def stale_page(site: Site) -> Iterator[Fault]:
    return (Fault(each.error or "no answer", each.url) for each in site.entries.values() if each.change == "stale")


@site_rule(
    "crawler-trap",
    WARNING,
    title="Crawler traps",
    reason="The site makes up addresses without end here, which wastes search engines' visits.",
    remedy="Make the link absolute, or mark it nofollow.",
    needs_refresh=False,
)
def crawler_trap(site: Site) -> Iterator[Fault]:
    return faults_of(site, TRAP)


@site_rule(
    "redirect-chain",
    WARNING,
    title="Redirect chains",
    reason="Each hop is another wait.",
    remedy="Link to the last address.",
    needs_refresh=False,
)
def redirect_chain(site: Site) -> Iterator[Fault]:
    return _redirected(site, chained=True)


@site_rule(
    "link-to-redirect",
    NOTE,
    title="Links to redirects",
    reason="They work, but a direct link is faster.",
    remedy="Link to the new address.",
    needs_refresh=False,
)
def link_to_redirect(site: Site) -> Iterator[Fault]:
    return _redirected(site, chained=False)


def _redirected(site: Site, *, chained: bool) -> Iterator[Fault]:
    for fault in faults_of(site, REDIRECTED, "link", "asset"):
        if fault.link and (len(site.verdicts[fault.link.url].hops) > 2) == chained:
            yield fault


@site_rule(
    "skipped-link",
    NOTE,
    title="Links that were not followed",
    reason="robots.txt forbids them, or they lie outside the folder.",
    remedy="Nothing, if that is intended. The site's owner can pass -a obey_robots=no.",
)
def skipped_link(site: Site) -> Iterator[Fault]:
    faults = faults_of(site, NOT_ASKED, "link", "asset")
    return (fault for fault in faults if not (fault.link and _inside_folder(site, fault.link.url)))


@site_rule(
    "missing-extension",
    NOTE,
    title="Links that leave out .html",
    reason="In a folder they are taken to work, but only some servers add the ending.",
    remedy="Nothing, if your server does. Or else link to the file's whole name.",
)
def missing_extension(site: Site) -> Iterator[Fault]:
    twins = site.originals if site.folder else ()
    bare = [url for url in twins if site.originals[url] == f"{url.partition('?')[0]}.html"]
    for source, link in site.links_to(bare):
        if link.kind == LINK:
            yield Fault(f"the file is {site.short(site.originals[link.url])}", source.url, link)
