"""Turn any website into data, a search index and feeds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harvest.errors import HarvestError

if TYPE_CHECKING:
    from harvest.api.crawler import Crawler
    from harvest.api.search import Search
    from harvest.pages.ntv import html_to_ntv
    from harvest.webfetch.dataset import Dataset
    from harvest.webfetch.source import Source

__version__ = "0.1.0"
__all__ = ["Crawler", "Dataset", "HarvestError", "Search", "Source", "html_to_ntv"]

# Loaded on first use, so that a filter such as html2ntvml does not pay for Scrapy.
_HOMES = {
    "Crawler": "harvest.api.crawler",
    "Dataset": "harvest.webfetch.dataset",
    "Search": "harvest.api.search",
    "Source": "harvest.webfetch.source",
    "html_to_ntv": "harvest.pages.ntv",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'harvest' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
