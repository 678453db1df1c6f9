"""The topics of the facts that a crawl notes for later visits and for its end. A new stored key goes here."""

from enum import StrEnum


class Topic(StrEnum):
    OUTLINE = "outline"  # of each answer
    FIRST = "first"  # the first page with each content
    HELD = "held"  # the records that cannot be finished before the crawl has ended
    RESPELLED = "respelled"  # for a URL with a token or a timestamp in it, the one that it was in the last run
    EDIT = "edit"  # each edit with each page that has it
    ROW = "row"  # the links that an edit has added to a page or taken from one
    TURNOVER = "turnover"  # the pages that have come or gone
    SIZE = "size"  # of each picture
    KEPT_OUT = "kept out"  # the rule for which a link got no vote
    EXCLUDED = "excluded"  # the URLs whose records are to be forgotten, with the rule if they were not asked for
    UNLINKED = "unlinked"  # the earlier pages that were asked for though nothing links to them
    BAD_SITEMAPS = "bad sitemap"
    TO_CHECK = "check"  # for the audit
    TO_CHECK_IF_ROOM = "check if room"  # a wiki has many for each page, so a capped crawl checks only `max` of them
    TO_SAMPLE = "sample"  # the generated links of edit forms, histories and the like, which run into the thousands
    # With revisit
    MARKS = "marks"  # what sitemaps and feeds say of each URL
    HELD_VOTES = "held votes"  # until those are read
    WAITING = "waiting"  # the URLs that have had their first visit
    SPARED = "spared"
    SAMPLED = "sampled"  # the pages that stand for the spared ones
    SUSPECT = "suspect"  # the pages that differ though their lastmod does not
    ON_CHANGED_PAGE = "on a changed page"
    IN_EDIT = "in an edit"  # the links that are part of a change, and the redirects with a new mark
    CHANGED = "changed"  # the pages that listings may repeat
    OUTDATED = "outdated"  # the content that changed pages had
    GONE = "gone"  # the removed URLs, and the assets that a changed page has dropped
