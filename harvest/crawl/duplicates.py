"""Which page stands for a copy: its canonical, or else the first with the same content."""

from harvest.crawl.frontier import Facts
from harvest.crawl.outline import Outline, Outlines, resemblance

MIN_RESEMBLANCE = 0.7

_FIRST = "first"  # the topic of facts on the first page with each content


class Duplicates:
    def __init__(self, outlines: Outlines) -> None:
        self._outlines = outlines

    def can_decide(self, outline: Outline) -> bool:
        """Not while the canonical target is unvisited, or may be a duplicate itself."""
        if not outline.canonical:
            return True
        target = self._outlines.get(self._outlines.chain(outline.canonical)[-1])
        return target is not None and not target.canonical

    def original_of(self, url: str, outline: Outline, facts: Facts) -> str | None:
        original, outline = self._by_canonical(url, outline)
        first = self._outlines.fact(_FIRST, outline.content.digest)
        if first:
            original = first.decode()
        elif outline.is_indexable:
            facts[_FIRST, outline.content.digest] = original.encode()
        return original if original != url else None

    def _by_canonical(self, url: str, outline: Outline) -> tuple[str, Outline]:
        path = {url: outline}
        while outline.canonical:
            target_url = self._outlines.chain(outline.canonical)[-1]
            if target_url in path:
                # Pages that name each other agree on one of them.
                circle = list(path)[list(path).index(target_url) :]
                return min(circle), path[min(circle)]
            target = self._outlines.get(target_url)
            if not (target and target.is_indexable and resemblance(outline.content, target.content) >= MIN_RESEMBLANCE):
                break
            url, outline = target_url, target
            path[url] = outline
        return url, outline
