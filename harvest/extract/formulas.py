"""Formulas as TeX between dollar signs, which plain text, feeds and Markdown can all carry."""

import re

from turbohtml import Element, Text

from harvest.extract.markup import one_line

# A price has a digit after its second dollar sign, or a space before it.
TEX = re.compile(
    r"\$\$[^$`]{1,2000}\$\$|\\\[[^`]{1,500}?\\\]|\\\([^`]{1,500}?\\\)|(?<![\w$\\])\$(?!\s)[^$`]{1,500}(?<!\s)\$(?![\w$])"
)
_PATTERNS = {
    **dict.fromkeys(("msup", "mover"), "{0}^{{{1}}}"),
    **dict.fromkeys(("msub", "munder"), "{0}_{{{1}}}"),
    **dict.fromkeys(("msubsup", "munderover"), "{0}_{{{1}}}^{{{2}}}"),
    "mfrac": r"\frac{{{0}}}{{{1}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msqrt": r"\sqrt{{{all}}}",
    "mtable": r"\begin{{matrix}}{all}\end{{matrix}}",
    "mtext": r"\text{{{all}}}",
    "semantics": "{0}",
}
_SEPARATORS = {"mtable": r" \\ ", "mtr": " & "}
_MAX_DEPTH = 50


def write_out_formulas(root: Element) -> None:
    for formula in root.select('math:not(math *), script[type^="math/tex" i]'):
        source = (
            formula
            if formula.tag == "script"
            else formula.select_one('annotation[encoding*="tex" i]:not([encoding^=text])')
        )
        tex = one_line(source.text if source else formula.attr("alttext") or _as_tex(formula))
        sign = "$$" if formula.matches('[display=block], [type*="display"]') else "$"
        _with_its_drawing(formula).replace_with(Text(tex and f"{sign}{tex}{sign}"))


def _with_its_drawing(formula: Element) -> Element:
    """Typesetters hide the MathML, and draw the formula beside it in markup that is hidden from screen readers."""
    outer = formula
    while isinstance(parent := outer.parent, Element) and (parent.tag == "span" or "-" in parent.tag):
        others = [each for each in parent.children if each != outer]
        if any(
            not each.matches("[aria-hidden]") if isinstance(each, Element) else each.text.strip() for each in others
        ):
            break
        outer = parent
    return outer


def _as_tex(element: Element, depth: int = 0) -> str:
    children = [each for each in element.children if isinstance(each, Element)] if depth < _MAX_DEPTH else []
    parts = [_as_tex(each, depth + 1) for each in children] or [re.sub(r"([{}$%#&])", r"\\\1", element.text.strip())]
    whole = _SEPARATORS.get(element.tag, "").join(parts)
    return _PATTERNS.get(element.tag, "{all}").format(*parts, "", "", all=whole)
