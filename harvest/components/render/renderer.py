"""What a browser must do to render a page."""

from typing import NamedTuple, Protocol

from scrapy.http import HtmlResponse

from harvest.recognise.barriers import is_outage_status

# The page as it is shown, with each open shadow root in its host's place. In the JavaScript that Splash knows.
PAGE_HTML = """(function () {
  var root = document.documentElement, inert = document.implementation.createHTMLDocument('');
  function shown(node) {
    var copy = inert.importNode(node, false);
    var assigned = node.assignedNodes ? node.assignedNodes() : [];
    var children = assigned.length ? assigned : (node.shadowRoot || node).childNodes;
    for (var i = 0; i < children.length; i++) copy.appendChild(shown(children[i]));
    return copy;
  }
  if (!root) return '';
  var hasShadows = [].some.call(document.querySelectorAll('*'), function (each) { return each.shadowRoot; });
  var doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : '';
  return doctype + (hasShadows ? shown(root) : root).outerHTML;
})()"""


class Rendered(NamedTuple):
    html: str
    unanswered: list[tuple[str, str]]  # each URL of which a script got no data, and why
    undone: str = ""  # the step of [browser] that reached its bound


def is_refusal(status: int) -> bool:
    return is_outage_status(status) or status in {0, 401, 403}


class Renderer(Protocol):
    async def render(self, response: HtmlResponse) -> Rendered:
        """Raises Unfetchable if this page cannot be rendered, and HarvestError if none can."""

    async def close(self) -> None: ...
