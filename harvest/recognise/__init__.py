"""Every guess about what a page or a link is. Each has one home here, so that all features agree."""
