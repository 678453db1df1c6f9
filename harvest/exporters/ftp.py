"""Outputs on an FTP server. Scrapy's storage has no timeout, and writes straight into the published file."""

import ftplib
import io
import posixpath
import secrets
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import IO, Any, Self
from urllib.parse import unquote

from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FTPFeedStorage
from scrapy.utils.ftp import ftp_makedirs_cwd

from harvest.errors import HarvestError


class FtpStorage(FTPFeedStorage):
    """Uploads under a hidden name, and has the steps of a StagedFile from there on."""

    timeout: float | None = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.username = unquote(self.username)
        self._hidden_name = f".{secrets.token_hex(4)}.staged"
        self._is_uploaded = self._is_published = False
        self._added: bytes | None = None  # to the file on the server

    @classmethod
    def from_crawler(cls, crawler: Crawler, uri: str, *, feed_options: dict[str, Any] | None = None) -> Self:
        storage = super().from_crawler(crawler, uri, feed_options=feed_options)
        storage.timeout = crawler.settings.getfloat("DOWNLOAD_TIMEOUT") or None
        return storage

    @contextmanager
    def _session(self) -> Iterator[ftplib.FTP]:
        ftp = ftplib.FTP_TLS(context=ssl.create_default_context()) if self.tls else ftplib.FTP()
        ftp.timeout = self.timeout
        try:
            with closing(ftp):
                ftp.connect(self.host, self.port)
                ftp.login(self.username, self.password)
                if isinstance(ftp, ftplib.FTP_TLS):
                    ftp.prot_p()
                ftp.set_pasv(not self.use_active_mode)
                ftp_makedirs_cwd(ftp, posixpath.dirname(self.path))
                yield ftp
        except TimeoutError:
            raise HarvestError(
                f"{self.host} was silent for {self.timeout:g} s (the limit is DOWNLOAD_TIMEOUT)"
            ) from None
        except ftplib.all_errors as error:
            raise HarvestError(f"{self.host}: {error or 'the connection was closed'}") from error

    def _store_in_thread(self, file: IO[bytes]) -> None:
        with closing(file), self._session() as ftp:
            file.seek(0)
            if self.overwrite:
                self._is_uploaded = True
                ftp.storbinary(f"STOR {self._hidden_name}", file)
            else:
                self._added = file.read()

    def publish(self) -> None:
        name = posixpath.basename(self.path)
        with self._session() as ftp:
            if self._added is not None:
                ftp.storbinary(f"APPE {name}", io.BytesIO(self._added))
            elif self._is_uploaded:
                # Not every server renames onto a file that exists.
                with suppress(ftplib.error_perm):
                    ftp.rename(name, f"{self._hidden_name}.kept")
                self._is_published = True
                ftp.rename(self._hidden_name, name)

    def withdraw(self) -> None:
        """What was appended stays."""
        if self._is_published:
            with self._session() as ftp:
                with suppress(ftplib.error_perm):
                    ftp.delete(name := posixpath.basename(self.path))
                with suppress(ftplib.error_perm):
                    ftp.rename(f"{self._hidden_name}.kept", name)

    def discard(self) -> None:
        if self._is_uploaded:
            with suppress(HarvestError), self._session() as ftp:
                for name in (self._hidden_name, f"{self._hidden_name}.kept"):
                    with suppress(ftplib.error_perm):
                        ftp.delete(name)
