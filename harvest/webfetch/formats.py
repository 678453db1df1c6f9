"""Each format's name and its writer."""

from collections.abc import Callable, Iterator

from harvest.webfetch.dataset import Dataset
from harvest.webfetch.html import write_html
from harvest.webfetch.options import OutputOptions
from harvest.webfetch.syndication import write_atom, write_rdf, write_rss
from harvest.webfetch.tables import write_csv, write_xml
from harvest.webfetch.wf import write_wf

Writer = Callable[[Dataset, OutputOptions], Iterator[str]]

WRITERS: dict[str, Writer] = {
    "html": write_html,
    "xml": write_xml,
    "wfxml": write_xml,
    "rdf": write_rdf,
    "rss": write_rss,
    "atom": write_atom,
    "wf": write_wf,
    "csv": write_csv,
}
