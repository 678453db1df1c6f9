"""The Scrapy components that fetch politely and tell how a run went."""
