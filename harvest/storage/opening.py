"""Where a site's crawl is stored while it runs: in a temporary file, in a state folder, or in Redis."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from hashlib import blake2b
from pathlib import Path
from typing import Any

from harvest.config.options import SiteOptions
from harvest.config.runconfig import RunConfig
from harvest.crawl.frontier import Frontier
from harvest.crawl.snapshot import timestamp
from harvest.errors import ConfigError
from harvest.items import Resource
from harvest.release import digest_of_code
from harvest.storage.redis_frontier import RedisFrontier
from harvest.storage.runs import FinishedRun, Run
from harvest.storage.sqlite_frontier import SqliteFrontier

logger = logging.getLogger(__name__)


class CrawlStore(ExitStack):
    def __init__(
        self,
        options: SiteOptions,
        folder: Path | None,
        concurrency: int,
        patience: int,
        config: RunConfig,
        *,
        resumes: bool = True,
    ) -> None:
        super().__init__()
        self._options = options
        self._narrowing = config.content.narrowing
        self._is_private = config.is_private
        self.run: Run | None = None
        self.stored: FinishedRun | None = None  # the source of an offline run, which changes nothing in it
        self.shared: RedisFrontier | None = None
        self.frontier: Frontier
        # Twice the concurrency keeps the connections busy while answers are read. One at a time is the exact order.
        window = 1 if concurrency == 1 else 2 * concurrency
        arguments, by_content = _deciding_arguments(options), options.order == "content"
        if options.redis:
            arguments["concurrency"] = concurrency
            self.frontier = self.shared = RedisFrontier(
                options.redis, options.host, arguments, window=window, concurrency=concurrency, patience=patience
            )
            self.enter_context(closing(self.shared))
            self.shared.forget_crawls_with_secrets(config.secrets)
        elif folder and options.offline:
            self.stored = self.enter_context(closing(FinishedRun(folder)))
            if self.stored.summary["start_url"] != options.host or not self.stored.summary.get("has_bodies"):
                raise ConfigError(f"offline: {folder} keeps no pages of {options.host}; crawl it once without offline")
            self.frontier = self.enter_context(closing(SqliteFrontier(options.max, window, by_content=by_content)))
        elif folder:
            # A list may be edited from one night to the next.
            site = "a list of URLs" if options.urls else options.host
            self.run = self.enter_context(Run.open(folder, site, arguments, config, resumes=resumes))
            self.frontier = self.enter_context(closing(self.run.frontier(options.max, window, by_content=by_content)))
            if self.run.is_resumed:
                logger.info("resuming the interrupted run in %s", folder)
        else:
            self.frontier = self.enter_context(closing(SqliteFrontier(options.max, window, by_content=by_content)))

    @property
    def advice_when_stopped(self) -> str:
        return "run the same command to go on" if self.run or self.shared else "with -a state=DIR a run can be resumed"

    def reading(self, has_hints: bool) -> str:
        """A digest of the code and the arguments, which decide what a page's record and document hold."""
        arguments = _deciding_arguments(self._options)
        values = [
            digest_of_code(),
            has_hints,
            *self._narrowing,
            *(arguments.get(name) for name in ("markdown", "pdf", "stemmer", "stopwords", "render", "ignore_params")),
        ]
        return blake2b(repr(values).encode(), digest_size=4).hexdigest()

    def finish(
        self, home: str, forgotten: Iterable[str], kept_out: Iterable[tuple[str, str]], changes: Sequence[Resource] = ()
    ) -> None:
        options, waiting = self._options, self.frontier.waiting()
        names = ("max", "stemmer", "render", "external", "scope", "markdown", "pdf", "folder", "base_url")
        summary = {"start_url": options.host, "home": home, "is_capped": bool(waiting), "waiting": waiting}
        summary |= {name: getattr(options, name) for name in names} | {"has_credentials": self._is_private}
        if self.run:
            notes = {name: self.frontier.recall(name) for name in ("sitemaps", "robots", "revisits")}
            self.run.finish(summary | notes | {"has_bodies": True}, forgotten, kept_out, changes)
        elif self.shared:
            self.shared.finish_crawl(summary | {"finished_at": timestamp()})


def _deciding_arguments(options: SiteOptions) -> dict[str, Any]:
    """Those that decide which records a run makes, so that it can only be resumed or shared with the same ones."""
    arguments = {name: getattr(options, name) for name in ("max", "scope", "external", "sitemap", "stemmer", "render")}
    arguments |= {name: [pattern.source for pattern in getattr(options, name)] for name in ("allow", "deny")}
    words = options.stopwords
    arguments["stopwords"] = None if words is None else blake2b(" ".join(sorted(words)).encode()).hexdigest()
    # These count only where they are not at their defaults, so that a run from before they existed can be resumed.
    newer = ("order", "obey_nofollow", "markdown", "pdf", "folder", "depth", "revisit")
    arguments |= {"ignore_params": list(options.ignore_params)} if options.ignore_params else {}
    arguments |= {"urls": blake2b(" ".join(options.urls).encode()).hexdigest()} if options.urls else {}
    return arguments | {
        name: value for name in newer if (value := getattr(options, name)) != getattr(SiteOptions, name)
    }
