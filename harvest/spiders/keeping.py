"""Where a site's crawl is kept: nowhere, in a state folder, or in Redis."""

from contextlib import ExitStack, closing
from hashlib import blake2b
from pathlib import Path
from typing import Any

from harvest.components.politeness import Politeness
from harvest.config.options import SiteOptions
from harvest.crawl.frontier import Frontier
from harvest.storage.redis_frontier import RedisFrontier
from harvest.storage.runs import Run
from harvest.storage.sqlite_frontier import SqliteFrontier


def open_frontier(
    options: SiteOptions, folder: Path | None, politeness: Politeness, patience: int, resources: ExitStack
) -> tuple[Frontier, Run | None]:
    concurrency = politeness.concurrency
    # Twice the concurrency keeps the connections busy while answers are parsed. One at a time is the exact order.
    window = 1 if concurrency == 1 else 2 * concurrency
    arguments = _deciding_arguments(options)
    if options.redis:
        arguments["concurrency"] = concurrency
        shared = RedisFrontier(
            options.redis, options.host, arguments, window=window, concurrency=concurrency, patience=patience
        )
        politeness.turns = shared
        return resources.enter_context(closing(shared)), None
    if folder:
        run = resources.enter_context(Run.open(folder, options.host, arguments))
        return run.frontier(options.max, window), run
    return resources.enter_context(closing(SqliteFrontier(options.max, window))), None


def _deciding_arguments(options: SiteOptions) -> dict[str, Any]:
    """Those that decide which records a run makes, so that it can only be resumed or shared with the same ones."""
    arguments = {name: getattr(options, name) for name in ("max", "scope", "external", "sitemap", "stemmer", "render")}
    arguments |= {name: [pattern.source for pattern in getattr(options, name)] for name in ("allow", "deny")}
    words = options.stopwords
    return arguments | {"stopwords": None if words is None else blake2b(" ".join(sorted(words)).encode()).hexdigest()}
