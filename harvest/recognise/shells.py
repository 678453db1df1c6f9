"""A page that is only the shell of a script."""

_MAX_LENGTH = 200
SHELL_ADVICE = "seems to be filled in by its scripts; to run them, set render = playwright"


def is_shell(markup: str, text: str) -> bool:
    """`text` is what it says without its scripts."""
    lowered = markup.lower() if len(text) <= _MAX_LENGTH else ""
    return "<script" in lowered and lowered.count("<a ") <= ("<noscript" in lowered)
