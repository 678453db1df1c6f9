"""Scrapy commands that harvest replaces."""
