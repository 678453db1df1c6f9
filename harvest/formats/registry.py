"""Each format's name and its writer."""

from collections.abc import Callable, Iterator

from harvest.formats.dataset import Dataset
from harvest.formats.html import write_html
from harvest.formats.jsonfeed import write_jsonfeed
from harvest.formats.options import OutputOptions
from harvest.formats.sqlite import write_sqlite
from harvest.formats.syndication import write_atom, write_rdf, write_rss
from harvest.formats.tables import write_csv, write_xml
from harvest.formats.wf import write_wf

Writer = Callable[[Dataset, OutputOptions], Iterator[str]]


def _write_markdown(data: Dataset, options: OutputOptions) -> Iterator[str]:
    # Every command loads this table, and few need the main content.
    from harvest.formats.markdown import write_markdown

    return write_markdown(data, options)


WRITERS: dict[str, Writer] = {
    "html": write_html,
    "xml": write_xml,
    "wfxml": write_xml,
    "rdf": write_rdf,
    "rss": write_rss,
    "atom": write_atom,
    "jsonfeed": write_jsonfeed,
    "md": _write_markdown,
    "wf": write_wf,
    "csv": write_csv,
}
BINARY_WRITERS = {"sqlite": write_sqlite}
# The formats that need all records before they can write
TABLE_FORMATS = (*WRITERS, *BINARY_WRITERS)
