"""Item pipelines. Those for stems and NexTrieve XML take any Scrapy item that has `html` or `text`."""

from harvest.pipelines.ntv import NtvPipeline
from harvest.pipelines.stems import StemPipeline

__all__ = ["NtvPipeline", "StemPipeline"]
