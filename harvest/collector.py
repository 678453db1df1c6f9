"""Python's garbage collector, in a process that only crawls."""

import gc
import io
from contextlib import suppress

_BUFFERED_FILES = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}
_STDERR = 2


def collect_less_often() -> None:
    """Freeze all that exists, such as the modules so far, as it stays to the end. Call it again after more imports.

    A page makes thousands of objects that die without the collector's help, hence the high threshold.
    """
    gc.freeze()
    gc.set_threshold(20_000)


def skip_last_collection() -> None:
    """It would delay the exit. But a file that a pipeline has left open needs it, such as for gzip's last bytes."""
    gc.unfreeze()
    is_needed = False
    for file in [each for each in gc.get_objects() if type(each) in _BUFFERED_FILES]:
        with suppress(ValueError, OSError):
            # The collector may close a file before the buffer that is wrapped around it.
            file.flush()
            is_needed |= file.fileno() > _STDERR
    if not is_needed:
        gc.freeze()
