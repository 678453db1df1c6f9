"""Rendering with Splash, and the shim that scrapy-splash 0.11 needs on Scrapy 2.19."""

import json
import re
from typing import Any

import scrapy.utils.url
import w3lib.url
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from harvest.components.download.cookies import CookiesMiddleware, cookie_header
from harvest.components.download.failures import Interrupted, KeptOut, Unfetchable, describe
from harvest.components.download.headers import SiteHeadersMiddleware
from harvest.components.login.guard import GuardMiddleware
from harvest.components.meta import PART_OF_PAGE, TRUSTED
from harvest.components.render.renderer import PAGE_HTML, Rendered, is_refusal
from harvest.components.render.steps import step_script
from harvest.crawl.causes import Cause
from harvest.errors import ConfigError, HarvestError
from harvest.extract.urls import origin_of

# scrapy-splash imports this from where Scrapy no longer has it.
vars(scrapy.utils.url).setdefault("canonicalize_url", w3lib.url.canonicalize_url)

import scrapy_splash  # noqa: E402

MAX_ROUNDS = 8
MAX_APPROVED = 200
# Splash refuses a call of over 90 s unless it was started otherwise.
MAX_STEP_TIME = 30

# Waits until the page has stood still for half a second, or for ten seconds in all.
_SCRIPT = """
function shape_of(method, url)
  local start = string.find(url, '[/?]', 9) or #url + 1
  local shape = method .. ' ' .. string.sub(url, 1, start - 1)
  while true do
    local first, last = string.find(url, '%d+', start)
    if not first then return shape .. string.sub(url, start) end
    shape, start = shape .. string.sub(url, start, first - 1) .. '0', last + 1
  end
end

function main(splash, args)
  splash.images_enabled = false
  splash.media_source_enabled = false
  splash.resource_timeout = 10
  splash:set_user_agent(args.agent)
  local pending, statuses, held = 0, {}, {}
  -- Frames and script redirects would escape the scope, but locking now would refuse the page itself.
  -- So the page's first act is a request that never leaves Splash, upon which it is locked.
  splash:autoload([[try {
    (function (request) { request.open('GET', '/harvest-lock', false); request.send(); })(new XMLHttpRequest());
  } catch (aborted) {}]])
  splash:on_request(function(request)
    splash:lock_navigation()
    local is_wanted = string.sub(request.url, 1, 4) == 'http' and string.sub(request.url, -13) ~= '/harvest-lock'
    local is_frame = string.sub(request.headers['Accept'] or '', 1, 27) == 'text/html,application/xhtml'
    if is_wanted and not is_frame and args.is_vetted then
      local headers = args.approved[shape_of(request.method, request.url)]
      if not headers then held[request.method .. ' ' .. request.url], is_wanted = true, false end
      for name, value in pairs(headers or {}) do request:set_header(name, value) end
    end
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
  local html, undone
  repeat
    html = nil
    for _ = 1, 20 do
      splash:wait(0.5)
      local now = splash:evaljs(args.page_html)
      if now == html and pending <= 0 then break end
      html = now
    end
    undone = args.step ~= '' and splash:evaljs(args.step) or ''
  until undone ~= 'again'
  return {rendered=html, statuses=statuses, held=held, undone=undone}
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
        self._approved: dict[str, str] = {}  # a URL for each shape of request, the oldest first

    async def render(self, response: HtmlResponse) -> Rendered:
        """Splash makes the scripts' requests itself.

        With credentials it holds back those that have not been approved. They are judged here, and the page is
        rendered again.
        """
        guard = self._crawler.get_downloader_middleware(GuardMiddleware)
        refused: dict[str, str] = {}
        approved = dict(self._approved)
        for _ in range(MAX_ROUNDS):
            headers = {shape: self._credentials_for(url) for shape, url in approved.items()}
            result = await self._execute(response, is_vetted=bool(guard), approved=headers)
            known = len(approved)
            for held in result["held"] if guard else ():
                method, _space, url = held.partition(" ")
                try:
                    assert guard
                    guard.check(url, method)
                    approved[_shape_of(method, url)] = url
                except KeptOut as error:
                    refused[url] = str(error)
            if len(approved) == known:
                break
        else:
            reason = f"its scripts still ask for new URLs after {MAX_ROUNDS} rounds; try render=playwright"
            raise Unfetchable(reason, Cause.UNREADABLE)
        self._approved = dict(list((self._approved | approved).items())[-MAX_APPROVED:])
        failed = {url: status for url, status in dict(result["statuses"]).items() if is_refusal(status)}
        refused |= {url: f"HTTP {status}" if status else "no answer" for url, status in failed.items()}
        return Rendered(result["rendered"], list(refused.items()), result["undone"])

    def _credentials_for(self, url: str) -> dict[str, str]:
        """Blank for another host, as Splash would otherwise carry them along a redirect."""
        site = self._crawler.get_downloader_middleware(SiteHeadersMiddleware)
        headers = {name.title(): value * site.is_own(url) for name, value in site.headers.items()} if site else {}
        cookies = self._crawler.get_downloader_middleware(CookiesMiddleware)
        header = cookie_header(cookies.cookies_for(url) if cookies else [], headers.get("Cookie", "").encode())
        return headers | {"Cookie": header.decode("latin-1")}

    async def _execute(self, response: HtmlResponse, **arguments: Any) -> dict[str, Any]:
        settings = self._crawler.settings
        timeout = min(settings.getfloat("DOWNLOAD_TIMEOUT") or 60, 60)
        arguments["step"] = step_script(settings["HARVEST_BROWSER"], MAX_STEP_TIME)
        timeout += MAX_STEP_TIME * bool(arguments["step"])
        arguments |= {"lua_source": _SCRIPT, "page_html": PAGE_HTML, "agent": settings["USER_AGENT"]}
        request = scrapy_splash.SplashRequest(
            response.url,
            endpoint="execute",
            args=arguments | {"html": response.text, "timeout": timeout},
            slot_policy=scrapy_splash.SlotPolicy.SCRAPY_DEFAULT,
            dont_process_response=True,
            dont_send_headers=True,
            meta=dict.fromkeys((TRUSTED, PART_OF_PAGE, "dont_retry", "dont_cache", "dont_merge_cookies"), True),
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
            raise Unfetchable(
                f"Splash could not render it: {result.get('description', answer.status)}", Cause.UNREADABLE
            )
        return result

    async def close(self) -> None:
        """Splash is a server of its own."""


def _shape_of(method: str, url: str) -> str:
    """Scripts add the time or a random number to a URL, so numbers do not count. The script above does the same."""
    origin = origin_of(url)
    return f"{method} {origin}{re.sub('[0-9]+', '0', url.removeprefix(origin))}"
