"""The URL that a folder was built for, by what its own files say."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from harvest.audit.folders import MAX_FILE_SIZE, robots_text
from harvest.audit.rules.references import role_of
from harvest.crawl.folder import DEFAULT_BASE_URL, Folder
from harvest.errors import ConfigError, HarvestError
from harvest.extract.document import Document, Link
from harvest.extract.reading import read
from harvest.extract.sitemaps import read_sitemap
from harvest.extract.urls import is_web_url, origin_of, resolve
from harvest.recognise.likeness import without_file_ending

_PAGES_READ = 30
_ENTRIES_READ = 300
# Fewer links with a common prefix may well be one mistake.
_MIN_LINKS = 3

# The base URLs under which one URL would be a file of the folder
Claim = list[str]


class Address(NamedTuple):
    url: str
    note: str  # says where it comes from


def find_address(path: str) -> Address:
    """Raises ConfigError if the files name several."""
    folder = Folder(path)
    pages = dict(_sample_of_pages(folder))
    canonicals = [claim for url, page in pages.items() if (claim := _claim_of_canonical(url, page))]
    entries = [claim for link in _sitemap_entries(folder) if (claim := _claim_of(link, folder))]
    # A few canonical links among many pages mark articles that first appeared elsewhere.
    if len(canonicals) * 4 < len(pages) and (
        entries or not _claim_of_canonical(folder.base_url, pages.get(folder.base_url))
    ):
        canonicals = []
    named = [(base, "canonical links") for base in _bases(canonicals)] + [(base, "sitemap") for base in _bases(entries)]
    if not named:
        return _by_links(folder, pages)
    # A URL without a host agrees with any host.
    url = max((base for base, _ in named), key=lambda base: not base.startswith(DEFAULT_BASE_URL))
    if any(base not in {url, _without_host(url)} for base, _ in named):
        listed = ", ".join(f"{base} in its {source}" for base, source in named)
        raise ConfigError(f"{path} names several addresses: {listed}; say which it will have with --base-url")
    return Address(
        url, f"Read as {url}, the address in the folder's {' and '.join(dict.fromkeys(s for _, s in named))}."
    )


def _by_links(folder: Folder, pages: dict[str, Document]) -> Address:
    """Some generators write neither, but start every link with the site's URL or path."""
    links = {link.url: link for page in pages.values() for link in page.links if link.href.partition("#")[0]}
    # Any URL that ends in a slash could be the start page's, so that says nothing.
    claims = [[base for base in _claim_of(link, folder) if base != url] for url, link in links.items()]
    counts = Counter(base for claim in claims for base in claim)
    support = {
        base: count + counts[_without_host(base)] * (base != _without_host(base)) for base, count in counts.items()
    }
    backed = [base for base, count in counts.items() if count >= _MIN_LINKS]
    url = max(backed, key=lambda base: (support[base], -len(base)), default=DEFAULT_BASE_URL)
    relative = sum(not _is_rooted(link) and url.startswith(DEFAULT_BASE_URL) for url, link in links.items())
    if url != DEFAULT_BASE_URL and support[url] * 2 > sum(map(bool, claims)) + relative:
        return Address(url, f"Read as {url}, with which most links to the folder's own files start.")
    return Address(
        DEFAULT_BASE_URL, f"Read as {DEFAULT_BASE_URL}, as the folder names no address; --base-url gives one."
    )


def _without_host(url: str) -> str:
    return DEFAULT_BASE_URL + url.removeprefix(f"{origin_of(url)}/")


def _is_rooted(link: Link) -> bool:
    return is_web_url(href := link.href.strip()) or href.startswith("/")


def _bases(claims: list[Claim]) -> list[str]:
    """The one that explains most claims, and a rival that explains a third of them."""
    found, rest = list[str](), claims
    while len(found) < 2 and (counts := Counter(base for claim in rest for base in claim)):
        best = min(counts, key=lambda base: (-counts[base], len(base), base))
        if found and counts[best] * 3 < len(claims):
            break
        found.append(best)
        rest = [claim for claim in rest if not any(base.startswith(best) for base in claim)]
    return found


def _splits(url: str) -> Iterator[tuple[str, str]]:
    address = url.partition("?")[0]
    for place in range(len(origin_of(url)), len(address)):
        if address[place] == "/":
            yield address[: place + 1], address[place + 1 :]


def _claim_of(link: Link, folder: Folder) -> Claim:
    return [base for base, rest in _splits(link.url) if folder.has_file(rest)] if _is_rooted(link) else []


def _claim_of_canonical(url: str, page: Document | None) -> Claim:
    """Only a page that names itself tells where the folder lies."""
    if not page or any(link.rel == "refresh" for link in page.links):
        return []
    own = without_file_ending(url).removeprefix(DEFAULT_BASE_URL).strip("/")
    named = (link.url for link in page.links if role_of(link) == "canonical" and _is_rooted(link))
    splits = (
        split for each in named for split in _splits(f"{without_file_ending(each.partition('?')[0]).rstrip('/')}/")
    )
    return [base for base, rest in splits if rest.strip("/") == own]


def _sample_of_pages(folder: Folder) -> Iterator[tuple[str, Document]]:
    urls = folder.page_urls()
    for url in dict.fromkeys([folder.start_url, *urls[:: len(urls) // _PAGES_READ + 1]]):
        # The audit reports a file that cannot be read.
        with suppress(HarvestError):
            yield url, read(folder.answer(url).read(MAX_FILE_SIZE), url, {})


def _sitemap_entries(folder: Folder) -> Iterator[Link]:
    lines = (line.partition(":") for line in robots_text(folder).splitlines())
    named = [resolve(folder.base_url, value.strip()) for name, _, value in lines if name.strip().lower() == "sitemap"]
    queue = [*filter(None, named), *(folder.base_url + name for name in ("sitemap.xml", "sitemap-index.xml"))]
    seen = set()
    for url in queue:
        name = next((rest for _, rest in _splits(url) if rest and folder.has_file(rest)), None)
        if name and name not in seen:
            seen.add(name)
            with suppress(HarvestError):
                links = read_sitemap(folder.answer(own := folder.base_url + name).read(MAX_FILE_SIZE), own).links
                sample = links[:: len(links) // _ENTRIES_READ + 1]
                queue += [link.url for link in sample if link.element == "sitemapindex"]
                yield from (link for link in sample if link.element == "sitemap")
