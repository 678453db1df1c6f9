"""The http and https download handler.

Scrapy's own cannot sample a large file, or vet an address between the lookup and the connection.
"""

import asyncio
import os
import socket
import time
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
)
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes
from yarl import URL

from harvest.components.context import context_of
from harvest.components.failures import Unfetchable
from harvest.components.meta import MEASURED, READ_TYPES, SAMPLE, TRUSTED
from harvest.crawl.scope import is_public, refuses_off_site
from harvest.extract.reading import HTML_TYPES

SAMPLE_SIZE = 256 * 1024

_MAX_HEADER_SIZE = 65_536


def media_type(response_headers: Headers) -> str | None:
    return (response_headers.get(b"Content-Type") or b"").partition(b";")[0].strip().decode("latin-1").lower() or None


class HttpHandler(BaseDownloadHandler):
    """Reads meta[SAMPLE]: "all" for an answer whose body is not needed, "files" for any but HTML."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._settings = crawler.settings
        self._max_size = self._settings.getint("DOWNLOAD_MAXSIZE")
        self._timeout = self._settings.getfloat("DOWNLOAD_TIMEOUT")
        self._verifies = self._settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        self._own_host = urlsplit(context_of(crawler).run.start_url).hostname
        self._site_is_public: bool | None = {"refuse": True, "allow": False}.get(
            self._settings["HARVEST_PRIVATE_ADDRESSES"]
        )
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    async def download_request(self, request: Request) -> Response:
        meta = request.meta
        timeout = meta.get("download_timeout", self._timeout)
        try:
            url = URL(request.url, encoded=True)
            is_off_site = url.raw_host != self._own_host and not meta.get(TRUSTED)
            headers = [
                (name.decode(), value.decode("latin-1"))
                for name, all_ in request.headers.items()
                for value in all_ or ()
            ]
            async with asyncio.timeout(timeout or None):
                session = await self._session(is_off_site and not meta.get("proxy"))
                started = time.perf_counter()
                async with session.request(
                    request.method,
                    url,
                    data=request.body or None,
                    headers=[header for header in headers if header[0] != "Proxy-Authorization"],
                    proxy=meta.get("proxy"),
                    proxy_headers=[header for header in headers if header[0] == "Proxy-Authorization"] or None,
                    allow_redirects=False,
                    ssl=self._verifies,
                ) as answer:
                    meta["download_latency"] = time.perf_counter() - started
                    return await self._read(request, answer)
        except TimeoutError:
            raise DownloadTimeoutError(f"took longer than {timeout:g} s (the limit is DOWNLOAD_TIMEOUT)") from None
        except aiohttp.ClientConnectorCertificateError as error:
            reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
            raise Unfetchable(f"bad certificate: {reason} (-s DOWNLOAD_VERIFY_CERTIFICATES=0 accepts it)") from error
        except aiohttp.ClientConnectorDNSError as error:
            raise CannotResolveHostError(f"cannot find the host {error.host}") from error
        except aiohttp.ClientConnectorError as error:
            reason = error.strerror if isinstance(error, aiohttp.ClientSSLError) else os.strerror(error.errno or 0)
            raise DownloadConnectionRefusedError(f"cannot connect to {error.host}:{error.port}: {reason}") from error
        except (aiohttp.ClientError, ValueError) as error:
            reason = getattr(error, "message", None) or error
            raise DownloadFailedError(f"broken answer: {' '.join(str(reason).split())[:200]}") from error

    async def _session(self, is_guarded: bool) -> aiohttp.ClientSession:
        if is_guarded and self._site_is_public is None:
            self._site_is_public = await _is_public_host(self._own_host)
        if is_guarded not in self._sessions:
            # Scrapy's cookie middleware would download the public suffix list.
            keeps_cookies = self._settings.getbool("COOKIES_ENABLED")
            self._sessions[is_guarded] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, socket_factory=self._vetted_socket if is_guarded else None),
                cookie_jar=aiohttp.CookieJar(unsafe=True) if keeps_cookies else aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(),
                auto_decompress=False,
                skip_auto_headers=("Accept-Encoding", "Content-Type"),
                max_field_size=_MAX_HEADER_SIZE,
            )
        return self._sessions[is_guarded]

    def _vetted_socket(self, address_info: Any) -> socket.socket:
        family, kind, protocol, _, (address, *_) = address_info
        if refuses_off_site(address, site_is_public=bool(self._site_is_public)):
            raise Unfetchable(f"refused: {address} is a private address (see HARVEST_PRIVATE_ADDRESSES)")
        return socket.socket(family, kind, protocol)

    async def _read(self, request: Request, answer: aiohttp.ClientResponse) -> Response:
        headers = Headers()
        for name, value in answer.raw_headers:
            headers.appendlist(name, value)
        content_type = media_type(headers)
        sample = request.meta.get(SAMPLE)
        if sample == "all" or (
            sample and content_type and content_type not in request.meta.get(READ_TYPES, HTML_TYPES)
        ):
            await self._measure(request, answer)
            headers.pop(b"Content-Encoding", None)
            return Response(request.url, status=answer.status, headers=headers)

        limit = request.meta.get("download_maxsize", self._max_size) or float("inf")
        chunks, size = [], 0
        async for chunk in answer.content.iter_any():
            chunks.append(chunk)
            size += len(chunk)
            if max(size, answer.content_length or 0) > limit:
                raise Unfetchable(f"larger than {limit:,} bytes (the limit is DOWNLOAD_MAXSIZE)")
        body = b"".join(chunks)
        cls = HtmlResponse if content_type in HTML_TYPES else responsetypes.from_args(headers, request.url, body=body)
        return cls(request.url, status=answer.status, headers=headers, body=body)

    async def _measure(self, request: Request, answer: aiohttp.ClientResponse) -> None:
        """Count a sample's bytes and keep none. With no Content-Length, count on for a while to learn the size."""
        size, received = answer.content_length, 0
        enough = SAMPLE_SIZE if size is not None else self._max_size
        give_up = time.monotonic() + (self._timeout or 30) / 3
        async for chunk in answer.content.iter_any():
            received += len(chunk)
            if received > enough or time.monotonic() > give_up:
                break
        else:
            size = received
        request.meta[MEASURED] = size, received

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()


async def _is_public_host(host: str | None) -> bool:
    try:
        addresses = await asyncio.get_running_loop().getaddrinfo(host, None) if host else []
    except OSError:
        return True
    return not addresses or any(is_public(str(address[4][0])) for address in addresses)
