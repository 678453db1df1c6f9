"""Which page stands for a copy: its canonical, or else the first with the same content."""

from harvest.crawl.frontier import Facts
from harvest.crawl.outline import Content, Outline, Outlines
from harvest.crawl.topics import Topic
from harvest.recognise.likeness import similarity

MIN_RESEMBLANCE = 0.7


class Duplicates:
    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines

    def can_decide(self, outline: Outline) -> bool:
        """Not while a canonical target that has a bearing on it is unvisited, or may be a duplicate itself."""
        if outline.canonical:
            target = self._outlines.get(self._outlines.chain(outline.canonical)[-1])
            if not target or target.canonical:
                return False
        first = self._first(outline)
        # With revisit, the first may turn out to be gone once it is asked for.
        return not (first and (first[1].canonical or self._outlines.fact(Topic.WAITING, first[0])))

    def reserve(self, url: str, outline: Outline, facts: Facts) -> None:
        """Let it be the first with its content, if it is."""
        if outline.is_indexable and not self._first(outline):
            facts[Topic.FIRST, outline.content.digest] = url.encode()

    def original_of(self, url: str, outline: Outline, facts: Facts) -> str | None:
        original, outline = self._by_canonical(url, outline)
        if (first := self._first(outline)) and first[0] != original:
            original = self._by_canonical(*first)[0]
        self.reserve(original, outline, facts)
        return original if original != url else None

    def _first(self, outline: Outline) -> tuple[str, Outline] | None:
        url = (self._outlines.fact(Topic.FIRST, outline.content.digest) or b"").decode()
        first = self._outlines.get(url) if url else None
        return (url, first) if first and first.kind == "page" else None

    def _by_canonical(self, url: str, outline: Outline) -> tuple[str, Outline]:
        path = {url: outline}
        while outline.canonical:
            target_url = self._outlines.chain(outline.canonical)[-1]
            if target_url in path:
                # Pages that name each other agree on one of them.
                circle = list(path)[list(path).index(target_url) :]
                return min(circle), path[min(circle)]
            target = self._outlines.get(target_url)
            if not (target and target.is_indexable and are_alike(outline.content, target.content)):
                break
            url, outline = target_url, target
            path[url] = outline
        return url, outline


def are_alike(one: Content, other: Content) -> bool:
    return one.digest == other.digest or similarity(one.sketch, other.sketch) >= MIN_RESEMBLANCE
