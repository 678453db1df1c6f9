"""WebFetch's sources, which capture records and publish them without a crawl. Plain Python."""
