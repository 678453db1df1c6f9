"""Rendering with Splash, and the shim that scrapy-splash 0.11 needs on Scrapy 2.19."""

import json

import scrapy.utils.url
import w3lib.url
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from harvest.components.failures import Interrupted, Unfetchable, describe
from harvest.components.meta import PART_OF_PAGE, TRUSTED
from harvest.components.renderer import Rendered, is_refusal
from harvest.errors import ConfigError, HarvestError

# scrapy-splash imports this from where Scrapy no longer has it.
vars(scrapy.utils.url).setdefault("canonicalize_url", w3lib.url.canonicalize_url)

import scrapy_splash  # noqa: E402

# Waits until the page has stood still for half a second, or for ten seconds in all.
_SCRIPT = """
function main(splash, args)
  splash.images_enabled = false
  splash.media_source_enabled = false
  splash.resource_timeout = 10
  splash:set_user_agent(args.agent)
  local pending, statuses = 0, {}
  -- Frames and script redirects would escape the scope, but locking now would refuse the page itself.
  -- So the page's first act is a request that never leaves Splash, upon which it is locked.
  splash:autoload([[try {
    (function (request) { request.open('GET', '/harvest-lock', false); request.send(); })(new XMLHttpRequest());
  } catch (aborted) {}]])
  splash:on_request(function(request)
    splash:lock_navigation()
    local is_wanted = string.sub(request.url, 1, 4) == 'http' and string.sub(request.url, -13) ~= '/harvest-lock'
    local is_frame = string.sub(request.headers['Accept'] or '', 1, 27) == 'text/html,application/xhtml'
    if is_wanted and not is_frame then
      pending, statuses[request.url] = pending + 1, 0
    else
      request:abort()
    end
  end)
  splash:on_response(function(response)
    if statuses[response.url] then pending, statuses[response.url] = pending - 1, response.status end
  end)
  -- autoload runs only in a page that has a script.
  splash:set_content{data=args.html .. '<script>0</script>', mime_type='text/html; charset=utf-8', baseurl=args.url}
  local html
  for _ = 1, 20 do
    splash:wait(0.5)
    local now = splash:html()
    if now == html and pending <= 0 then break end
    html = now
  end
  return {rendered=html, statuses=statuses}
end
"""


class SplashMiddleware(scrapy_splash.SplashMiddleware):  # type: ignore[misc]
    """Scrapy no longer passes the spider, nor has the downloader method that the slot policies call."""

    def process_request(self, request: Request) -> Request | None:
        result: Request | None = super().process_request(request, self.crawler.spider)
        return result

    def process_response(self, request: Request, response: Response) -> Response:
        result: Response = super().process_response(request, response, self.crawler.spider)
        return result


class SplashRenderer:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._url = crawler.settings["SPLASH_URL"]
        if not self._url:
            raise ConfigError("render=splash needs Splash's address, as in -s SPLASH_URL=http://127.0.0.1:8050")

    async def render(self, response: HtmlResponse) -> Rendered:
        settings = self._crawler.settings
        timeout = min(settings.getfloat("DOWNLOAD_TIMEOUT") or 60, 60)
        request = scrapy_splash.SplashRequest(
            response.url,
            endpoint="execute",
            args={"lua_source": _SCRIPT, "html": response.text, "agent": settings["USER_AGENT"], "timeout": timeout},
            slot_policy=scrapy_splash.SlotPolicy.SCRAPY_DEFAULT,
            dont_process_response=True,
            dont_send_headers=True,
            meta={TRUSTED: True, PART_OF_PAGE: True, "dont_retry": True},
        )
        # Splash gives up first, so that a slow page is not taken for a dead Splash.
        request.meta["download_timeout"] = timeout + 10
        try:
            answer = await self._crawler.engine.download_async(request)
        except (Interrupted, Unfetchable):
            raise
        except Exception as error:
            raise HarvestError(f"Splash does not answer at {self._url}: {describe(error)}") from error
        try:
            result = dict(json.loads(answer.body))
        except (ValueError, TypeError):
            raise HarvestError(f"{self._url} is not Splash: it answered HTTP {answer.status} without JSON") from None
        if "rendered" not in result:
            raise Unfetchable(f"Splash could not render it: {result.get('description', answer.status)}")
        refused = ((url, status) for url, status in dict(result["statuses"]).items() if is_refusal(status))
        return Rendered(
            result["rendered"], [(url, f"HTTP {status}" if status else "no answer") for url, status in refused]
        )

    async def close(self) -> None:
        """Splash is a server of its own."""
