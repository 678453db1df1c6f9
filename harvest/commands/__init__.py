"""Scrapy commands that harvest replaces."""

import sys
from types import TracebackType

_print_traceback = sys.excepthook


def _end_quietly_on_ctrl_c(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """Scrapy handles Ctrl-C only once it runs, and `scrapy` imports this package before harvest's slower modules."""
    if not issubclass(kind, KeyboardInterrupt):
        _print_traceback(kind, error, trace)


sys.excepthook = _end_quietly_on_ctrl_c
