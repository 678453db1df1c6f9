"""One site at a time: its config, and the rules that turn its pages into hits. Plain Python."""
