"""Python's garbage collector, in a process that only crawls."""

import gc
import io
from contextlib import suppress

_BUFFERED_FILES = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}


def collect_less_often() -> None:
    """What has been imported stays to the end, and a page makes thousands of objects that die without its help."""
    gc.freeze()
    gc.set_threshold(20_000)


def skip_last_collection() -> None:
    """It would delay the exit. Files that a pipeline has left open count on it, so they are flushed here."""
    gc.unfreeze()
    for file in [each for each in gc.get_objects() if type(each) in _BUFFERED_FILES]:
        with suppress(ValueError, OSError):
            file.flush()
    gc.freeze()
