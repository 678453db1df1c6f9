"""The http and https download handler.

Scrapy's own cannot vet an address between the lookup and the connection, and needs Twisted's reactor.
"""

import asyncio
import errno
import logging
import os
import socket
import ssl
import time
from functools import cached_property, lru_cache
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from scrapy import Request, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    StopDownload,
)
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes
from yarl import URL

from harvest.components.context import context_of
from harvest.components.download.connections import BytewiseRequest, Connector, RawResponse
from harvest.components.download.failures import Unfetchable
from harvest.components.internals import check_stop_download, tls_context
from harvest.components.meta import FIRST_BYTES, MEASURED, READ_TYPES, SAMPLE, TRUSTED
from harvest.crawl.causes import Cause
from harvest.crawl.scope import is_public, refuses_off_site
from harvest.errors import HarvestError
from harvest.extract.markup import one_line
from harvest.extract.reading import ANY_TEXT, HTML_TYPES, content_type_of, is_text

logger = logging.getLogger("harvest")

SAMPLE_SIZE = 256 * 1024

_address = lru_cache(maxsize=256)(ip_address)


def media_type(response_headers: Headers) -> str | None:
    return _type_of(*(b"\n".join(response_headers.getlist(name)) for name in (b"Content-Type", b"Content-Disposition")))


@lru_cache(maxsize=256)
def _type_of(header: bytes, disposition: bytes) -> str | None:
    return content_type_of(
        {"content-type": header.decode("latin-1"), "content-disposition": disposition.decode("latin-1")}
    )


class HttpHandler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._settings = crawler.settings
        self._timeout = self._settings.getfloat("DOWNLOAD_TIMEOUT")
        self._reader = _BodyReader(crawler)
        self._site_is_public: bool | None = {"refuse": True, "allow": False}.get(
            self._settings["HARVEST_PRIVATE_ADDRESSES"]
        )
        self._sessions: dict[tuple[bool, Any], aiohttp.ClientSession] = {}

    @cached_property
    def _own_hosts(self) -> set[str | None]:
        """The user has named these, and so may well mean a private address."""
        run = context_of(self.crawler).run
        return {urlsplit(url).hostname for url in (run.start_url, *getattr(run.options, "urls", ()))}

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._settings)

    async def download_request(self, request: Request) -> Response:
        timeout = request.meta.get("download_timeout", self._timeout)
        try:
            async with asyncio.timeout(timeout or None):
                return await self._download(request)
        except TimeoutError:
            raise DownloadTimeoutError(f"took longer than {timeout:g} s (the limit is DOWNLOAD_TIMEOUT)") from None
        except (aiohttp.ClientError, ValueError) as error:
            raise _translated(error) from error

    async def _download(self, request: Request) -> Response:
        meta, url = request.meta, URL(request.url, encoded=True)
        proxy = meta.get("proxy") or None
        if proxy and "://" not in proxy:
            proxy = f"http://{proxy.lstrip('/')}"
        if proxy and (scheme := proxy.partition("://")[0].lower()) not in {"http", "https"}:
            raise Unfetchable(f"the proxy is a {scheme}: one, and harvest can use only http: and https:", Cause.OTHER)
        headers = [
            (name.decode(), value.decode("latin-1"))
            for name, values in request.headers.items()
            for value in values or ()
        ]
        for_proxy = [header for header in headers if header[0] == "Proxy-Authorization"]
        # Only a plain request is read by the proxy. Any other would take the proxy's password to the site.
        if for_proxy and not (proxy and url.scheme == "http"):
            headers = [header for header in headers if header not in for_proxy]
        is_guarded = url.raw_host not in self._own_hosts and not meta.get(TRUSTED) and not proxy
        session = await self._session(is_guarded, meta.get("bindaddress") or self._settings["DOWNLOAD_BIND_ADDRESS"])
        started = time.perf_counter()
        async with session.request(
            request.method,
            url,
            data=request.body or None,
            headers=headers,
            proxy=proxy,
            proxy_headers=for_proxy or None,
            allow_redirects=False,
            ssl=self._tls if url.scheme == "https" else True,
        ) as answer:
            meta["download_latency"] = time.perf_counter() - started
            assert isinstance(answer, RawResponse)
            return await self._reader.read(request, answer)

    async def _session(self, is_guarded: bool, bind_address: Any) -> aiohttp.ClientSession:
        if is_guarded and self._site_is_public is None:
            self._site_is_public = any(await asyncio.gather(*map(_is_public_host, self._own_hosts)))
        local: Any = (bind_address, 0) if isinstance(bind_address, str) else bind_address and tuple(bind_address)
        if (is_guarded, local) not in self._sessions:
            self._sessions[is_guarded, local] = aiohttp.ClientSession(
                connector=Connector(local_addr=local, socket_factory=self._vetted_socket if is_guarded else None),
                request_class=BytewiseRequest,
                response_class=RawResponse,
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                auto_decompress=False,
                skip_auto_headers=("Accept-Encoding", "Content-Type"),
            )
        return self._sessions[is_guarded, local]

    def _vetted_socket(self, address_info: Any) -> socket.socket:
        family, kind, protocol, _, (address, *_) = address_info
        if refuses_off_site(address, site_is_public=bool(self._site_is_public)):
            raise Unfetchable(
                f"refused: {address} is a private address (see HARVEST_PRIVATE_ADDRESSES)", Cause.PRIVATE_ADDRESS
            )
        return socket.socket(family, kind, protocol)

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()


class _BodyReader:
    """Reads as much of a body as the request's meta asks for, and sends Scrapy's signals on the way."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        settings = crawler.settings
        self._max_size = settings.getint("DOWNLOAD_MAXSIZE")
        self._warn_size = settings.getint("DOWNLOAD_WARNSIZE")
        self._counting_time = (settings.getfloat("DOWNLOAD_TIMEOUT") or 30) / 3
        self._fails_on_loss = settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")
        self._is_cached = settings.getbool("HTTPCACHE_ENABLED")

    async def read(self, request: Request, answer: RawResponse) -> Response:
        values: dict[bytes, list[bytes]] = {}
        for name, value in answer.fields:
            values.setdefault(name.lower(), []).append(value)
        headers = Headers(values)
        meta, content_type = request.meta, media_type(headers)
        sample = meta.get(SAMPLE)
        is_sample = sample == "all" or (
            sample and content_type and content_type not in meta.get(READ_TYPES, HTML_TYPES)
        )
        keeps = ANY_TEXT in meta.get(READ_TYPES, ()) and is_text(content_type)
        chunks: list[bytes] = []
        flags, stop = [], None
        try:
            self._signal(signals.headers_received, request, headers=headers, body_length=answer.content_length)
            if not is_sample:
                await self._collect(request, answer, chunks)
            elif not await self._measure(request, answer, chunks, keeps=keeps):
                headers.pop(b"Content-Encoding", None)
        except StopDownload as stopped:
            flags, stop = ["download_stopped"], stopped
        except aiohttp.ClientPayloadError:
            # A browser does not read the body of a redirect.
            if answer.status // 100 != 3 and meta.get("download_fail_on_dataloss", self._fails_on_loss):
                raise
            flags = ["dataloss"]
        body = b"".join(chunks)
        cls: type[Response] = Response
        if not is_sample:
            is_html = content_type in HTML_TYPES
            cls = HtmlResponse if is_html else responsetypes.from_args(headers, request.url, body=body)
        response = cls(request.url, status=answer.status, headers=headers, body=body, flags=flags)
        response.ip_address = _address(answer.peer) if answer.peer else None
        response.protocol = f"HTTP/1.{answer.version.minor if answer.version else 1}"
        if stop and stop.fail:
            stop.response = response
            raise stop
        return response

    def _signal(self, signal: object, request: Request, **arguments: Any) -> None:
        if stop := check_stop_download(signal, self._crawler, request, **arguments):
            raise stop

    async def _collect(self, request: Request, answer: RawResponse, chunks: list[bytes]) -> None:
        limit = request.meta.get("download_maxsize", self._max_size) or float("inf")
        enough = request.meta.get(FIRST_BYTES)
        size = 0
        async for chunk in answer.content.iter_any():
            chunks.append(chunk)
            size += len(chunk)
            self._signal(signals.bytes_received, request, data=chunk)
            if enough and size > enough:
                return
            if max(size, 0 if enough else answer.content_length or 0) > limit:
                raise Unfetchable(f"larger than {limit:,} bytes (the limit is DOWNLOAD_MAXSIZE)", Cause.TOO_LARGE)
        if 0 < request.meta.get("download_warnsize", self._warn_size) < size:
            url = context_of(self._crawler).run.secrets.hide(request.url)
            logger.warning("%s has %s bytes, more than DOWNLOAD_WARNSIZE", url, f"{size:,}")

    async def _measure(self, request: Request, answer: RawResponse, chunks: list[bytes], *, keeps: bool) -> bool:
        """Count a sample's bytes. With no Content-Length, count on for a while to learn the size.

        Returns whether `chunks` has the whole body. The HTTP cache needs it, and `keeps` asks for a small one.
        """
        size, received = answer.content_length, 0
        is_for_cache = self._is_cached and (size or 0) <= self._max_size
        enough = self._max_size if size is None or is_for_cache else SAMPLE_SIZE
        give_up = time.monotonic() + self._counting_time
        async for chunk in answer.content.iter_any():
            received += len(chunk)
            chunks += [chunk] if is_for_cache or (keeps and received <= SAMPLE_SIZE) else []
            self._signal(signals.bytes_received, request, data=chunk)
            if received > enough or time.monotonic() > give_up:
                break
        else:
            if is_for_cache or (keeps and received <= SAMPLE_SIZE):
                return True
            size = received
        chunks.clear()
        request.meta.update({MEASURED: (size, received), "dont_cache": True})
        return False


def _translated(error: Exception) -> Exception:
    """Scrapy's exception for one of aiohttp's, with a message that is fit for an error record."""
    if isinstance(error, OSError) and error.errno in {errno.EMFILE, errno.ENFILE}:
        return HarvestError("too many open files; raise the limit with ulimit -n")
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
        return Unfetchable(
            f"bad certificate: {reason} (-s DOWNLOAD_VERIFY_CERTIFICATES=0 accepts it)", Cause.BAD_CERTIFICATE
        )
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return CannotResolveHostError(f"cannot find the host {error.host}")
    if isinstance(error, aiohttp.ClientConnectorError):
        reason = error.strerror if isinstance(error, aiohttp.ClientSSLError) else os.strerror(error.errno or 0)
        whom = "the proxy " if isinstance(error, aiohttp.ClientProxyConnectionError) else ""
        return DownloadConnectionRefusedError(f"cannot connect to {whom}{error.host}:{error.port}: {reason}")
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return DownloadFailedError(f"the proxy answered HTTP {error.status}")
    reason = getattr(error, "message", None) or error
    return DownloadFailedError(f"broken answer: {one_line(str(reason))[:200]}")


async def _is_public_host(host: str | None) -> bool:
    """Without a host, as under `scrapy shell`, the user names every URL, and so may name private ones."""
    if not host:
        return False
    try:
        addresses = await asyncio.get_running_loop().getaddrinfo(host, None)
    except OSError:
        return True
    return not addresses or any(is_public(str(address[4][0])) for address in addresses)
