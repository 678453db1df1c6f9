"""What a search gives back."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from harvest.index.indexed import StoredPassage, read_stored_page, read_stored_passage
from harvest.index.places import DIRECTIVE
from harvest.index.ranking import Candidate
from harvest.index.schema import Commit
from harvest.index.snippets import Highlighter, Pieces
from harvest.recognise.repeats import without_site_name

MAX_OTHER_SECTIONS = 3

# Another section is shown if it scores this share of the best.
_GOOD_SHARE = 0.5
_PASSAGES_READ = 6
_MAX_HEADING = 120
_MAX_SIGNATURE = 60


def plain(pieces: Pieces) -> str:
    return "".join(text for text, _ in pieces)


def link_to(url: str, anchor: str) -> str:
    name, mark, directive = anchor.partition(DIRECTIVE)
    return f"{url}#{quote(name, safe='!$&()*+,;=:@/?')}{mark}{quote(directive, safe='%=,')}" if anchor else url


@dataclass
class Place:
    """A section of a page."""

    heading: Pieces
    anchor: str


@dataclass
class Match:
    url: str
    title: Pieces
    short_title: Pieces
    snippet: Pieces
    score: float
    place: Place
    other_places: list[Place] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)

    @property
    def link(self) -> str:
        return link_to(self.url, self.place.anchor)

    @property
    def headline(self) -> Pieces:
        """The title without the site's name, then the section's heading if that says more."""
        title, heading = self.short_title or [(self.url, False)], self.place.heading
        return title if plain(title).startswith(plain(heading)) else [*title, (" › ", False), *heading]

    def as_json(self) -> dict[str, Any]:
        values = {"url": self.url, "title": plain(self.title), "snippet": plain(self.snippet)}
        others = [
            {"link": link_to(self.url, each.anchor), "section": plain(each.heading)} for each in self.other_places
        ]
        place = {"link": self.link, "section": plain(self.place.heading)}
        return values | {"score": round(self.score, 3)} | place | {"missing": self.missing, "sections": others}


@dataclass
class Results:
    total: int = 0
    matches: list[Match] = field(default_factory=list)
    corrected: str | None = None  # the query that was searched in the place of one with a typo
    excluded: list[str] = field(default_factory=list)  # the words and phrases whose pages were left out


def read_match(commit: Commit, candidate: Candidate, highlighter: Highlighter) -> Match:
    page = read_stored_page(commit, candidate.address)
    good = [each for score, each in candidate.passages if score >= _GOOD_SHARE * candidate.passages[0][0]]
    best, *others = [read_stored_passage(commit, each) for each in good[:_PASSAGES_READ]] or [page.opening]
    # A heading may have no text of its own before the next.
    is_top = not good or commit.numbers("place", good[:1]) == [0]
    text = next((each.text for each in (best, *[page.opening] * is_top, *others) if each.text), page.opening.text)
    # Under a heading that has all of the words, the text starts with what was looked for.
    is_defined = highlighter.finds_all(best.heading)
    snippet = highlighter.snippet(text, from_start=is_defined)
    if page.description and not _has_match(snippet) and not (is_defined and best.text and not is_top):
        described = highlighter.snippet(page.description)
        snippet = described if _has_match(described) or best.anchor == page.opening.anchor else snippet
    title, short_title = map(highlighter.mark, (page.title, without_site_name(page.title, commit.about.site_name)))
    match = Match(page.url, title, short_title, snippet, candidate.score, _place(best, highlighter))
    shown = {best.anchor, _heading(best), ""}
    for each in others:
        is_new = shown.isdisjoint((each.anchor, _heading(each))) and len(match.other_places) < MAX_OTHER_SECTIONS
        # The page's title makes all of its passages score.
        if is_new and highlighter.finds(f"{each.heading} {each.text}"):
            match.other_places.append(_place(each, highlighter))
            shown |= {each.anchor, _heading(each)}
    return match


def _has_match(pieces: Pieces) -> bool:
    return any(is_match for _, is_match in pieces)


def _heading(passage: StoredPassage) -> str:
    """A page of a PDF has only its number."""
    return passage.heading or (passage.anchor.replace("page=", "Page ") if passage.anchor.startswith("page=") else "")


def _place(passage: StoredPassage, highlighter: Highlighter) -> Place:
    heading = _heading(passage)
    if len(heading) > _MAX_SIGNATURE:
        heading = re.sub(r"(?<=\w)\(.*\)", "(…)", heading)
    return Place(highlighter.mark(heading[:_MAX_HEADING] + "…" * (len(heading) > _MAX_HEADING)), passage.anchor)
