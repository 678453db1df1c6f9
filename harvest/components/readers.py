"""Reading answers into Documents."""

from scrapy.http import Response

from harvest.crawl.answers import Answer, Task
from harvest.crawl.frontier import LINKED, SITEMAP
from harvest.errors import HarvestError
from harvest.extract.reading import Extras, content_type_of, read
from harvest.extract.sitemaps import read_sitemap


class Readers:
    def __init__(self, extras: Extras) -> None:
        self._extras = extras

    async def read(self, task: Task, answer: Answer, response: Response) -> None:
        """Give the answer its document, or the reason why it has none, where the task needs one."""
        is_wanted = content_type_of(answer.headers) in task.read_types or (answer.is_html and task.read_types)
        if response.status // 100 != 2 or not (is_wanted or task.lease.role & SITEMAP):
            return
        extras = self._extras if task.lease.role == LINKED and not task.first_look else Extras()
        try:
            if task.lease.role & SITEMAP:
                answer.document = read_sitemap(response.body, response.url)
            else:
                answer.document = read(response.body, task.url, answer.headers, extras)
        except HarvestError as error:
            answer.error = str(error)
