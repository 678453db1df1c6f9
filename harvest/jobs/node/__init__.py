"""The Scrapy settings of the project that `harvest run` uploads to a Scrapyd node."""

SPIDER_MODULES = ["harvest.spiders"]
COMMANDS_MODULE = "harvest.jobs.node"
