"""The leases that are open: between their request and their commit."""

from collections.abc import Mapping
from typing import Any

from itemadapter import ItemAdapter, is_item

from harvest.crawl.answers import Task
from harvest.crawl.plan import Plan
from harvest.items import Resource


class OpenLeases:
    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.is_complete = False  # the crawl, with all its leases
        self._tasks: dict[Task, None] = {}
        self._yielded: dict[str, Task] = {}

    def open(self, task: Task) -> None:
        self._tasks[task] = None

    def record_of(self, task: Task) -> Resource | None:
        """The record to yield. A visit that has none is committed at once."""
        snapshot = task.visit.snapshot
        if not snapshot or snapshot.is_hop or snapshot.is_check:
            self.commit(task)
            return None
        self._yielded[snapshot.record["url"]] = task
        return snapshot.record

    def claim(self, item: Any) -> Task | None:
        """The task whose record this is, or is a copy of."""
        adapter = item if isinstance(item, Mapping) else ItemAdapter(item) if is_item(item) else {}
        url = adapter.get("url")
        return self._yielded.pop(url, None) if "kind" in adapter and isinstance(url, str) else None

    def commit(self, task: Task) -> bool:
        del self._tasks[task]
        return self.plan.commit(task)

    def commit_the_rest(self) -> None:
        """When the engine is idle, a lease that is still open has lost its request or its record to a middleware."""
        self._yielded.clear()
        for task in list(self._tasks):
            task.visit.snapshot = None
            self.commit(task)
