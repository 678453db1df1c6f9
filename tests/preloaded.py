"""What the process imports from which the tests fork their commands."""

import pkgutil
from importlib import import_module

import harvest

_LIBRARIES = ("apprise", "dateparser.date", "feedparser", "nltk.stem", "redis", "rich.table", "scrapy.cmdline")
_STOCK = ("scrapy.commands", "scrapy.extensions", "scrapy.downloadermiddlewares", "scrapy.core")
# These have effects of their own, or start threads.
_SKIPPED = ("__main__", "splash", "playwright", "chromium", "meaning", "model", "vectors", "http2", "httpx", "telnet")

for name in _LIBRARIES:
    import_module(name)
for package in (harvest, *map(import_module, _STOCK)):
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        if not module.ispkg and not any(word in module.name for word in _SKIPPED):
            import_module(module.name)
