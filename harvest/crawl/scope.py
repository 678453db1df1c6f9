"""Which URLs belong to a crawl, and which addresses it may reach."""

from collections.abc import Iterable, Sequence
from ipaddress import IPv6Address, ip_address
from typing import Protocol
from urllib.parse import urlsplit

from harvest.crawl.causes import Exclusion
from harvest.extract.urls import authority_of, folder_of


class Matcher(Protocol):
    def found_in(self, text: str) -> bool: ...


class Scope:
    """`homes` are the start URL and the URL to which it redirected, or else a list of start URLs."""

    def __init__(
        self,
        kind: str,
        homes: Iterable[str],
        allow: Sequence[Matcher] = (),
        deny: Sequence[Matcher] = (),
        *,
        is_list: bool = False,
    ) -> None:
        homes = list(homes)
        self._kind = kind
        self._allow = allow
        self._deny = deny
        self._authorities = {authority_of(home) for home in homes}
        self._folders = tuple(folder_of(home).partition("//")[2] for home in (homes if is_list else homes[-1:]))
        self._domains = tuple("." + _dotted_host(home)[1:].removeprefix("www.") for home in homes)

    def is_on_site(self, url: str) -> bool:
        if self._kind == "domain":
            return _dotted_host(url).endswith(self._domains)
        return self._kind == "web" or authority_of(url) in self._authorities

    def admits_page(self, url: str) -> bool:
        allowed = not self._allow or any(pattern.found_in(url) for pattern in self._allow)
        return allowed and self._has_room_for(url) and not self.denies(url)

    def rule_against(self, url: str) -> Exclusion:
        """For a URL that is not admitted as a page."""
        if self.denies(url):
            return Exclusion.DENY
        return Exclusion.ALLOW if self._has_room_for(url) else Exclusion.SCOPE

    def _has_room_for(self, url: str) -> bool:
        return self.is_on_site(url) and (self._kind != "path" or url.partition("//")[2].startswith(self._folders))

    def denies(self, url: str) -> bool:
        return any(pattern.found_in(url) for pattern in self._deny)


def _dotted_host(url: str) -> str:
    return f".{urlsplit(url).hostname}"


def is_public(address: str) -> bool:
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = ip.ipv4_mapped or ip
    return ip.is_global and not ip.is_multicast


def refuses_off_site(address: str, *, site_is_public: bool) -> bool:
    """Whether a site may not send the crawler to this address of another host.

    An intranet may lead to other private hosts. Nothing may lead to link-local ones, where clouds keep credentials.
    """
    if site_is_public:
        return not is_public(address)
    ip = ip_address(address)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_link_local
