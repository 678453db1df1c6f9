"""What a site's pages call each other in their links. They are kept on disk, as a large site has millions."""

import weakref
from collections.abc import Callable, Iterable

from harvest.extract.document import LINK, Link
from harvest.index.terms import composed
from harvest.storage.database import open_database, storage_errors

_MAX_TEXT = 100
_MAX_PER_PAGE = 2000
# A text that leads to more pages than this, as "Next" and "Read more" do, describes none of them.
_MAX_TARGETS = 4
_LINKS_REMEMBERED = 100_000

_PLACE = "the temporary folder"
_TELLING = f"""
INSERT OR IGNORE INTO telling SELECT url, fragment, text FROM links
WHERE text NOT IN (SELECT text FROM links GROUP BY text HAVING count(DISTINCT url) > {_MAX_TARGETS}) ORDER BY url
"""
_SCHEMA = """
CREATE TABLE links (url, fragment, text);
CREATE TABLE telling (url, fragment, text, PRIMARY KEY (url, fragment, text)) WITHOUT ROWID
"""


class LinkTexts:
    def __init__(self, final_url: Callable[[str], str]) -> None:
        self._final_url = final_url
        self._database = open_database(None, _SCHEMA, 1)
        weakref.finalize(self, self._database.close)
        # Every page has the links of the menus, which need not be written again.
        self._recent: set[tuple[str, str, str]] = set()

    def add(self, links: Iterable[Link]) -> None:
        if len(self._recent) > _LINKS_REMEMBERED:
            self._recent.clear()
        found = {
            (link.url, link.fragment, link.text) for link in links if link.kind == LINK and not link.is_nofollow
        } - self._recent
        self._recent |= found
        rows = (
            (self._final_url(url), fragment, composed(text))
            for url, fragment, text in found
            if 1 < len(text) <= _MAX_TEXT and "://" not in text
        )
        with storage_errors(_PLACE):
            self._database.executemany("INSERT INTO links VALUES (?, ?, ?)", rows)

    def finish(self) -> None:
        self._recent.clear()
        with storage_errors(_PLACE):
            self._database.execute(_TELLING)

    def leading_to(self, url: str) -> list[tuple[str, str]]:
        """The fragment and the text of each different link."""
        with storage_errors(_PLACE):
            query = "SELECT fragment, text FROM telling WHERE url = ? ORDER BY fragment, text LIMIT ?"
            return self._database.execute(query, (url, _MAX_PER_PAGE)).fetchall()
