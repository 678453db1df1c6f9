"""What harvest keeps between runs: crawls, seen hits and the search index. No Scrapy."""
