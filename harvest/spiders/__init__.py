"""The site, search and feed spiders."""
