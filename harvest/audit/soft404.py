"""Pages that answer 200 and say that they do not exist."""

import re

from harvest.extract.document import Document

# An article about missing pages is longer.
_MAX_LENGTH = 2500
_THING = r"(?:(?:the|this|that|requested) )*(?:page|file|topic|article|document|post|product|content)"
_MISSING = r"(?:(?:was |is )?not found|(?:does not|doesn['’]t) exist(?: yet)?|(?:could not|cannot|can['’]t) be found)"
_PHRASES = (
    rf"{_THING} {_MISSING}",
    "not found|nothing found|no such page",
    "(?:seite )?nicht gefunden|page (?:non trouvée|introuvable)|página (?:no|não) encontrada|pagina non trovata",
    "pagina niet gevonden|страница не найдена|ページが見つかりません(?:でした)?|页面未找到|页面不存在",
)
_CODE = r"(?:(?:error|http) )?404(?: error)?"
_HEADING = re.compile(rf"(?:(?:oops|sorry)\W+)?(?:{_CODE}|(?:{_CODE}\W+)?(?:{'|'.join(_PHRASES)})(?:\W+404)?)\W*")
_SENTENCE = re.compile(rf"{_THING} (?:that |you (?:requested|are looking for) )?{_MISSING}")
_SITE_NAME_SEPARATOR = re.compile(r" [|–—·•»-] ")


def missing_page_phrase(document: Document, main_text: str) -> str:
    """The words by which the page says so, or ""."""
    if len(main_text) > _MAX_LENGTH:
        return ""
    heading = next((each.heading for each in document.sections if each.is_main and each.heading), "")
    for phrase in (heading, *_SITE_NAME_SEPARATOR.split(document.title)):
        if _HEADING.fullmatch(phrase.lower()):
            return phrase
    # A wiki's offer to write the page. Without noindex, one sentence would be too little to go by.
    found = "noindex" in document.robots and _SENTENCE.search(main_text[:600].lower())
    return found[0] if found else ""
