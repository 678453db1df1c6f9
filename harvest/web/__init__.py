"""Pages for people: the audit report and the search page."""
