"""What a browser must do to render a page."""

from typing import NamedTuple, Protocol

from scrapy.http import HtmlResponse


class Rendered(NamedTuple):
    html: str
    unanswered: list[tuple[str, str]]  # each URL of which a script got no data, and why


def is_refusal(status: int) -> bool:
    return status >= 500 or status in {0, 401, 403, 429}


class Renderer(Protocol):
    async def render(self, response: HtmlResponse) -> Rendered:
        """Raises Unfetchable if this page cannot be rendered, and HarvestError if none can."""

    async def close(self) -> None: ...
