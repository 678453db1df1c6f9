"""Python's garbage collector, in the processes that are harvest's own."""

import gc


def collect_less_often() -> None:
    """What has been imported stays to the end, and a page makes thousands of objects that die without its help."""
    gc.freeze()
    gc.set_threshold(20_000)
