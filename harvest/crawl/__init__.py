"""The plan of a crawl: what to visit next, and what an answer means. Plain Python."""
