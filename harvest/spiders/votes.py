"""What a crawl wants to visit, of all that its pages and sitemaps point to."""

from functools import lru_cache

from lxml import etree
from scrapy.utils._compression import _DecompressionMaxSizeExceeded
from scrapy.utils.gz import gunzip
from scrapy.utils.sitemap import Sitemap

from harvest.config.options import SiteOptions
from harvest.crawl.frontier import EXTRA, LINKED, SITEMAP, Vote
from harvest.crawl.scope import Scope
from harvest.crawl.snapshot import Snapshot
from harvest.errors import HarvestError
from harvest.extract.document import LINK, MEDIA
from harvest.extract.urls import is_web_url, resolve

MAX_SITEMAP_SIZE = 52_428_800  # the protocol's own limit


class Ballot:
    def __init__(self, options: SiteOptions, home: str) -> None:
        self.home = home
        self.scope = Scope(options.scope, [options.host, home], options.allow, options.deny)
        self._checks_off_site = options.external == "check"
        self._link_role = lru_cache(maxsize=20_000)(self._role_of_link)

    def of_record(self, snapshot: Snapshot) -> list[Vote]:
        target, on_site = snapshot.record["location"], self.scope.is_on_site
        if target and is_web_url(target) and on_site(snapshot.record["url"]) and not on_site(target):
            return [(target, 1, EXTRA)] if self._wants_medium(target) else []
        followed = snapshot.votes(LINK) if snapshot.document and "nofollow" not in snapshot.document.robots else {}
        links = [(url, count, role) for url, count in followed.items() if (role := self._link_role(url))]
        return links + [(url, count, EXTRA) for url, count in snapshot.votes(MEDIA).items() if self._wants_medium(url)]

    def _role_of_link(self, url: str) -> int:
        if self.scope.admits_page(url):
            return LINKED
        return EXTRA if not self.scope.is_on_site(url) and self._wants_medium(url) else 0

    def _wants_medium(self, url: str) -> bool:
        return (self._checks_off_site or self.scope.is_on_site(url)) and not self.scope.denies(url)

    def follows_redirect(self, source: str, target: str, role: int) -> bool:
        if role == LINKED:
            return self.scope.admits_page(target)
        on_site = self.scope.is_on_site
        return on_site(source) and on_site(target) and not self.scope.denies(target)

    def of_sitemap(self, url: str, body: bytes) -> list[Vote]:
        try:
            if body.startswith(b"\x1f\x8b"):
                body = gunzip(body, max_size=MAX_SITEMAP_SIZE)
            sitemap = Sitemap(body.lstrip())
            if sitemap.type not in {"urlset", "sitemapindex"}:
                raise HarvestError("not a sitemap")
            listed = [each for entry in sitemap if (each := resolve(url, entry["loc"]))]
        except _DecompressionMaxSizeExceeded:
            raise HarvestError(f"a sitemap of over {MAX_SITEMAP_SIZE:,} bytes") from None
        except (etree.XMLSyntaxError, StopIteration, OSError, EOFError):
            raise HarvestError("not a sitemap") from None
        if sitemap.type == "sitemapindex":
            return [(each, 1, SITEMAP) for each in listed if self.scope.is_on_site(each)]
        return [(each, 1, LINKED) for each in listed if self.scope.admits_page(each)]
