"""aiohttp's connections, made to accept what a browser accepts. Every private name of aiohttp stands here."""

import asyncio
import errno
import re
import socket
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection

MAX_HEAD_SIZE = 256 * 1024
# Each holds a file descriptor, and a crawl may meet thousands of hosts.
MAX_IDLE_CONNECTIONS = 128

Fields = list[tuple[bytes, bytes]]

_STATUS_LINE = re.compile(rb"\s{0,4}HTTP/(\d)(?:\.(\d))?[ \t]+(\d{3})", re.IGNORECASE)
_END_OF_HEAD = re.compile(rb"[^\r\n]\r?\n\r?\n")
_FOLD = re.compile(rb"\r?\n[ \t]+")
_FIELD = re.compile(rb"^([\w!#$%&'*+.^`|~-]++)[ \t]*+:[ \t]*+([^\r\n]*+)", re.MULTILINE)


def fields_of(head: bytes) -> Fields:
    """The headers. A line that is not one is passed over."""
    return [(name, value.rstrip(b" \t")) for name, value in _FIELD.findall(_FOLD.sub(b" ", head))]


def _framing_of(fields: Fields) -> dict[bytes, bytes]:
    """The headers that say where the body ends."""
    values: dict[bytes, set[bytes]] = {b"connection": set(), b"content-length": set(), b"transfer-encoding": set()}
    for name, value in fields:
        if (found := values.get(name.lower())) is not None:
            found.update(each.strip() for each in value.lower().split(b","))
    framing: dict[bytes, bytes] = {}
    if options := values[b"connection"] & {b"close", b"keep-alive"}:
        framing[b"Connection"] = b"close" if b"close" in options else b"keep-alive"
    if b"chunked" in values[b"transfer-encoding"]:
        framing[b"Transfer-Encoding"] = b"chunked"
    elif lengths := [each for each in values[b"content-length"] if each.isdigit()]:
        # Lengths that differ are an error, for the parser as for a browser.
        framing[b"Content-Length"] = b",".join(lengths)
    return framing


class _Protocol(ResponseHandler):
    """Reads an answer's headers itself, and shows aiohttp's strict parser only those that frame the body."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(loop)
        self.fields: Fields = []
        self._head: bytes | None = None  # what has come of it, while a head is awaited
        self._ends_with_connection = False

    def set_response_params(self, **options: Any) -> None:
        self._head = b""
        super().set_response_params(**options)

    def data_received(self, data: bytes) -> None:
        while self._head is not None and data:
            data = self._read_head(self._head + data, searched=len(self._head))
        if self._head is None:
            super().data_received(data)

    def _read_head(self, data: bytes, searched: int) -> bytes:
        """What is left for the parser."""
        status, end = _STATUS_LINE.match(data), _END_OF_HEAD.search(data, max(searched - 4, 0), MAX_HEAD_SIZE)
        if not end and len(data) < (MAX_HEAD_SIZE if status else 32):
            self._head = data
            return b""
        if not (status and end):
            self._head = b""
            fault = f"more than {MAX_HEAD_SIZE:,} bytes of headers" if status else "it is not HTTP"
            self.set_exception(aiohttp.ClientPayloadError(fault))
            return b""
        if status[3].startswith(b"1"):
            self._head = b""
            return data[end.end() :]
        self._head, self.fields = None, fields_of(data[: end.end()])
        framing = _framing_of(self.fields)
        self._ends_with_connection = framing.keys() <= {b"Connection"}
        first = b"HTTP/1.%b %b -" % (b"0" if (status[1], status[2]) == (b"1", b"0") else b"1", status[3])
        return b"\r\n".join([first, *map(b": ".join, framing.items()), b"", data[end.end() :]])

    def eof_received(self) -> None:
        # uvloop 0.21 reports a reset that arrives together with data as an orderly end.
        if self._ends_with_connection and self.transport and (raw := self.transport.get_extra_info("socket")):
            with suppress(OSError):
                if raw.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR) == errno.ECONNRESET:
                    self._cut_short()
        super().eof_received()

    def connection_lost(self, exc: BaseException | None) -> None:
        if exc and self._ends_with_connection:
            self._cut_short()
        super().connection_lost(exc)

    def _cut_short(self) -> None:
        if self._payload is not None and not self._payload.is_eof():
            self._payload.set_exception(aiohttp.ClientPayloadError("the connection was reset before the body's end"))


class Connector(aiohttp.TCPConnector):
    def __init__(self, **options: Any) -> None:
        super().__init__(limit=0, **options)
        self._factory: Any = partial(_Protocol, loop=asyncio.get_running_loop())
        self._released: dict[ResponseHandler, None] = {}  # the oldest first

    def _release(self, key: Any, protocol: ResponseHandler, *, should_close: bool = False) -> None:
        super()._release(key, protocol, should_close=should_close)
        self._released.pop(protocol, None)
        if protocol.is_connected():
            self._released[protocol] = None
        if len(self._released) > MAX_IDLE_CONNECTIONS:
            del self._released[oldest := next(iter(self._released))]
            if oldest not in self._acquired:
                oldest.close()


class RawResponse(aiohttp.ClientResponse):
    """`fields` are its headers, and `peer` is the server's address."""

    fields: Fields
    peer: str | None = None

    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        protocol, transport = connection.protocol, connection.transport
        assert isinstance(protocol, _Protocol)
        if transport and (address := transport.get_extra_info("peername")):
            self.peer = address[0]
        await super().start(connection)
        self.fields = protocol.fields
        return self


class BytewiseRequest(aiohttp.ClientRequest):
    """Sends each character of a header as one byte. aiohttp writes UTF-8, which a cookie need not be."""

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        if conn.protocol is not None and not all(value.isascii() for value in self.headers.values()):
            conn.protocol.transport = _Latin1Head(conn.protocol)  # type: ignore[assignment]
        return await super().send(conn)


class _Latin1Head:
    """Takes a transport's place for one write, which holds the request's head."""

    def __init__(self, protocol: ResponseHandler) -> None:
        assert protocol.transport
        self._protocol, self._transport = protocol, protocol.transport

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        head, gap, body = bytes(data).partition(b"\r\n\r\n")
        self._protocol.transport = self._transport
        self._transport.write(head.decode().encode("latin-1") + gap + body)

    def writelines(self, chunks: Iterable[bytes]) -> None:
        self.write(b"".join(chunks))
