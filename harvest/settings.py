"""The project's settings. The spiders' download stack is in harvest.components.stack; docs/settings.md lists both."""

import os

from harvest import addon

BOT_NAME = "harvest"
SPIDER_MODULES = ["harvest.spiders"]
SPIDER_LOADER_CLASS = "harvest.spiders.loader.ConfigSpiderLoader"
# A Scrapyd that was started with SCRAPY_SETTINGS_MODULE uses these settings also for the jobs of `harvest run`.
COMMANDS_MODULE = "harvest.jobs.node" if os.environ.get("SCRAPY_PROJECT") == "harvest-jobs" else "harvest.commands"
ASYNCIO_EVENT_LOOP = "uvloop.Loop"

# Both would listen on a port and run Python code sent to it.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
ROBOTSTXT_OBEY = True
DOWNLOAD_VERIFY_CERTIFICATES = True

LOG_LEVEL = "INFO"
LOG_FORMAT = "%(asctime)s %(levelname)s: %(message)s"
LOG_VERSIONS: list[str] = []

EXTENSIONS = {
    "harvest.components.progress.Progress": 10,
    "harvest.components.outcome.Outcome": 20,
    "harvest.exporters.publishing.FeedPublisher": 30,
    "scrapy.extensions.feedexport.FeedExporter": None,
}

FEED_EXPORT_ENCODING = "utf-8"
FEED_STORAGES = {
    **dict.fromkeys(("", "file"), "harvest.exporters.publishing.AtomicFileStorage"),
    **dict.fromkeys(("ftp", "ftps"), "harvest.exporters.ftp.FtpStorage"),
}
FEED_EXPORTERS = {
    **addon.FEED_EXPORTERS,
    **dict.fromkeys(("jsonl", "jsonlines", "jl"), "harvest.exporters.streams.JsonLinesExporter"),
    "csv": "harvest.exporters.tables.CsvExporter",
    "xml": addon.FEED_EXPORTERS["wfxml"],
}
