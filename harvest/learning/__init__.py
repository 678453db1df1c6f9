"""From a result page's URL to a config, by plain heuristics."""
