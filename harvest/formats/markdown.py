"""The md format: each page's main content under its title and URL, without what repeats across the site."""

import re
from collections.abc import Iterable, Iterator

from harvest.extract.markdown import as_markdown, main_markdown
from harvest.extract.markup import escape, escape_attribute, printable
from harvest.formats.dataset import Dataset
from harvest.formats.entries import FeedEntry, entry_of
from harvest.formats.options import OutputOptions
from harvest.formats.values import Values, as_text, select
from harvest.recognise.repeats import repeated, sample_of

# Within a page, a shorter block that repeats is a label such as "Returns:", without which the text loses its sense.
_MIN_WORDS_WITHIN = 8
_MIN_LINKS_IN_A_MENU = 4

_FENCE = re.compile(r"[ >]*(?:(?:[-*+]|\d+[.)]) +)*(`{3,}|~{3,})([^`]*)")
_HEADING = re.compile(r"(#{1,6}) ")
_LINK_TARGET = re.compile(r"\]\([^\s)]*")
_LINK_TEXT = re.compile(r"\[([^\[\]]*)\]\(")
_WORD = re.compile(r"\w+")


def write_markdown(data: Dataset, options: OutputOptions) -> Iterator[str]:
    # A search's hits come from many places, and a teaser that repeats there is no menu.
    sample = sample_of((each for each in data if each.get("markdown")), lambda each: as_text(each.get("url")))
    repeats = repeated_blocks(as_text(record["markdown"]) for record in sample)
    for number, record in enumerate(select(data, options)):
        entry = entry_of(data, record)
        title = as_markdown(f"<h1>{escape(entry.title or 'Untitled')}</h1>")
        link = entry.link and as_markdown(f'<a href="{escape_attribute(entry.link)}">{escape(entry.link)}</a>')
        body = without_repeats(blocks_of(_body(record, entry)), repeats)
        parts = ["\n---" if number else "", title, link, *body[body[:1] == [title] :]]
        yield "\n\n".join(filter(None, parts)) + "\n"


def _body(record: Values, entry: FeedEntry) -> str:
    if record.get("markdown") is not None:
        return printable(as_text(record["markdown"]))
    # Another project's items have `html` or `text`.
    if html := as_text(record.get("html")):
        return main_markdown(html, entry.link)
    lines = as_text(record.get("text")).splitlines()
    return as_markdown(entry.content or "".join(f"<p>{escape(line)}</p>" for line in lines) or entry.summary)


def blocks_of(markdown: str) -> list[str]:
    """Paragraphs, headings, tables, whole lists and whole code blocks."""
    blocks: list[list[str]] = []
    fence, after_blank = "", True
    for line in markdown.strip("\n").split("\n"):
        if (line and not blocks) or (after_blank and not fence and line[:1].strip()):
            blocks.append([])
        if blocks:
            blocks[-1].append(line)
        after_blank = not line
        if found := _FENCE.fullmatch(line):
            closes = found[1].startswith(fence) and not found[2].strip()
            fence = ("" if closes else fence) if fence else found[1]
    return ["\n".join(lines).rstrip("\n") for lines in blocks]


def repeated_blocks(pages: Iterable[str]) -> set[int]:
    """The keys of the blocks that more than half of the pages have, and of the menus that a tenth of them have."""
    keyed = [{_key(block): block for block in blocks_of(markdown) if "```" not in block} for markdown in pages]
    keys, blocks = [set(each) for each in keyed], {key: block for each in keyed for key, block in each.items()}
    return repeated(keys) | {key for key in repeated(keys, 0.1) if _is_menu(blocks[key])}


def _is_menu(block: str) -> bool:
    texts = _LINK_TEXT.findall(block)
    return len(texts) >= _MIN_LINKS_IN_A_MENU and 2 * len(_words(" ".join(texts))) > len(_words(block))


def _key(block: str) -> int:
    """By its words, as a menu marks the current page and its "Next" leads elsewhere each time."""
    return hash(tuple(_words(block)) or block)


def _words(block: str) -> list[str]:
    return _WORD.findall(_LINK_TARGET.sub("]", block))


def without_repeats(blocks: list[str], repeats: set[int]) -> list[str]:
    is_repeated = [_key(block) in repeats and "```" not in block for block in blocks]
    own = [number for number, flag in enumerate(is_repeated) if not flag]
    if not own:
        return blocks
    remaining: list[str] = []
    # Backwards, as a heading that repeats ("Description") stays if anything under it does.
    for number, block in reversed(list(enumerate(blocks))):
        if not is_repeated[number]:
            stays = True
        elif level := _level(block):
            stays = bool(remaining) and (
                not _level(remaining[-1]) or (_level(remaining[-1]) > level and number > own[0])
            )
        else:
            stays = own[0] < number < own[-1] and len(_words(block)) < _MIN_WORDS_WITHIN and "](" not in block
        if stays:
            remaining.append(block)
    return remaining[::-1]


def _level(block: str) -> int:
    return len(found[1]) if (found := _HEADING.match(block)) else 0
