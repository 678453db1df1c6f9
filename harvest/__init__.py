"""Turn any website into data, a search index and feeds."""

import sys
from importlib import import_module
from typing import TYPE_CHECKING, Any

from harvest.aliases import AliasImporter
from harvest.errors import HarvestError

if TYPE_CHECKING:
    from harvest.api.crawler import Crawler
    from harvest.api.search import Search
    from harvest.extract.ntv import html_to_ntv
    from harvest.formats.dataset import Dataset
    from harvest.webfetch.source import Source

__version__ = "0.2.0"
__all__ = ["Crawler", "Dataset", "HarvestError", "Search", "Source", "html_to_ntv"]

sys.meta_path.insert(0, AliasImporter())

# Loaded on first use, so that a filter such as html2ntvml does not pay for Scrapy.
_MODULES = {
    "Crawler": "harvest.api.crawler",
    "Dataset": "harvest.formats.dataset",
    "Search": "harvest.api.search",
    "Source": "harvest.webfetch.source",
    "html_to_ntv": "harvest.extract.ntv",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'harvest' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
