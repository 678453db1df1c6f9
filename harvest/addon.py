"""harvest's pipelines and exporters for another Scrapy project. See docs/other-projects.md."""

from scrapy.settings import BaseSettings

__all__ = ["FEED_EXPORTERS", "Addon"]

# Scrapy checks -O before it runs add-ons, so a project's settings.py imports this itself.
FEED_EXPORTERS = {
    "atom": "harvest.exporters.tables.AtomExporter",
    "html": "harvest.exporters.tables.HtmlExporter",
    "jsonfeed": "harvest.exporters.tables.JsonFeedExporter",
    "md": "harvest.exporters.tables.MarkdownExporter",
    "ntv": "harvest.exporters.streams.NtvExporter",
    "rdf": "harvest.exporters.tables.RdfExporter",
    "rss": "harvest.exporters.tables.RssExporter",
    "sitemap": "harvest.exporters.streams.SitemapExporter",
    "sqlite": "harvest.exporters.tables.SqliteExporter",
    "wf": "harvest.exporters.tables.WfExporter",
    "wfxml": "harvest.exporters.tables.XmlExporter",
}


class Addon:
    def update_settings(self, settings: BaseSettings) -> None:
        from harvest.pipelines import NtvPipeline, StemPipeline

        settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", StemPipeline, 800)
        settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", NtvPipeline, 810)
        for name, path in FEED_EXPORTERS.items():
            settings["FEED_EXPORTERS"].setdefault(name, path, "addon")
