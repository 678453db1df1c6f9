"""A piece of a page, made fit to be shown elsewhere: no scripts, absolute links, pictures that load."""

import re
from itertools import islice

import nh3
from turbohtml import Element, Text

from harvest.extract.markup import printable
from harvest.extract.pictures import source_of
from harvest.extract.urls import join

_LANGUAGE = re.compile(
    r"(?:^|\s)(?:(?:language|lang|highlight(?:-source)?)-|brush: ?)(?!default|none|text|source)([\w+#-]+)"
)
_CODE_OR_SPACE = re.compile(r"(<pre>.*?</pre>)|[ \t\n]{2,}", re.DOTALL)
_PIXEL = 'img[width="1"][height="1"], img[width="0"], img[height="0"]'
_URL_ATTRIBUTES = ("href", "src", "poster", "cite")

_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS | {"audio", "video", "source", "section", "tfoot", "address"},
    clean_content_tags={"script", "style", "svg", "select", "textarea", "title", "noembed", "noframes", "template"},
    attributes={
        "a": {"href", "title"},
        "abbr": {"title"},
        "img": {"src", "alt", "title", "width", "height"},
        "audio": {"src", "controls"},
        "video": {"src", "controls", "poster", "width", "height"},
        "source": {"src", "type"},
        "blockquote": {"cite"},
        "code": {"class"},
        "ol": {"start"},
        "td": {"colspan", "rowspan"},
        "th": {"colspan", "rowspan"},
        "time": {"datetime"},
    },
    link_rel=None,
    url_schemes={"http", "https", "ftp", "mailto", "tel"},
)


def cleaned(root: Element, base: str) -> str:
    """What `root` holds, as HTML. It changes the tree."""
    _mend_pictures(root)
    _name_languages(root)
    for frame in root.select("iframe[src]"):
        # Feed readers show no frames, and these are mostly videos.
        link = Element("a", {"href": frame.attr("src") or ""})
        link.set_text(frame.attr("title") or join(base, frame.attr("src") or ""))
        frame.replace_with(link)
    root.remove("iframe")
    for name in _URL_ATTRIBUTES:
        for element in root.select(f"[{name}]"):
            element.attrs[name] = join(base, element.attr(name) or "")
    root.strip_tags("span, noscript, a:not([href])")
    _drop_empty_blocks(root)
    html = _CLEANER.clean(printable(root.inner_html))
    return _CODE_OR_SPACE.sub(lambda found: found[1] or ("\n" if "\n" in found[0] else " "), html).strip()


def _drop_empty_blocks(root: Element) -> None:
    """What a page's layout, or a dropped menu, has left behind."""
    for block in reversed(root.select(":is(div, p, section, ul, li, figure, aside, header, footer):not(pre *)")):
        if not any(
            isinstance(each, Element) or (isinstance(each, Text) and each.text.strip()) for each in block.children
        ):
            block.replace_with(Text("\n"))


def _mend_pictures(root: Element) -> None:
    for fallback in root.select("noscript:has(img)"):
        before = next((each for each in fallback.previous_siblings if isinstance(each, Element)), None)
        if before is not None and before.tag == "img":
            before.extract()
    root.remove(f"noscript:not(:has(img)), {_PIXEL}")
    for image in root.select("img"):
        if source := source_of(image):
            image.attrs["src"] = source
        else:
            image.extract()
    root.remove("picture > source")


def _name_languages(root: Element) -> None:
    """Highlighters name a block's language in many places. HTML and Markdown look for it on the code element."""
    languages = [(block, _language_of(block)) for block in root.select("pre")]
    for code in root.select("code[class]"):
        del code.attrs["class"]
    for block, language in languages:
        if language:
            block.strip_tags("code").wrap_children(Element("code", {"class": f"language-{language}"}))


def _language_of(block: Element) -> str:
    # With line numbers, a table lies between the code and the element that names its language.
    frame = block.closest("table:has(> tbody > tr:only-child)") or block
    around = [block.select_one("code"), block, *islice(block.ancestors, 2), *islice(frame.ancestors, 2)]
    near = [each for each in around if isinstance(each, Element)]
    named = (f"lang-{name}" for each in near if (name := each.attr("data-lang") or each.attr("data-language")))
    classes = (*(each.attr("class") or "" for each in near), *named)
    return found[1] if (found := _LANGUAGE.search(" ".join(classes))) else ""
