"""Turn any website into data, a search index and feeds."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harvest.errors import HarvestError

if TYPE_CHECKING:
    from harvest.api.checking import check
    from harvest.api.crawler import Crawler
    from harvest.api.exporting import export
    from harvest.api.indexing import Index
    from harvest.api.search import Search
    from harvest.extract.ntv import html_to_ntv
    from harvest.formats.dataset import Dataset
    from harvest.webfetch.source import Source

__version__ = "0.2.0"
__all__ = ["Crawler", "Dataset", "HarvestError", "Index", "Search", "Source", "check", "export", "html_to_ntv"]


# Loaded on first use, so that a filter such as html2ntvml does not pay for Scrapy.
_MODULES = {
    "Crawler": "harvest.api.crawler",
    "Dataset": "harvest.formats.dataset",
    "Index": "harvest.api.indexing",
    "check": "harvest.api.checking",
    "export": "harvest.api.exporting",
    "Search": "harvest.api.search",
    "Source": "harvest.webfetch.source",
    "html_to_ntv": "harvest.extract.ntv",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'harvest' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
