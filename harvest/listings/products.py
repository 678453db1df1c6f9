"""The product that a page is about, and the price that is asked for it now."""

import re
from collections.abc import Iterator
from typing import Any

from harvest.extract.markup import one_line, printable
from harvest.extract.text import plain_text
from harvest.listings.fieldtypes import Number, currency_code, read_money
from harvest.listings.identity import hit_url
from harvest.listings.page import ResultPage
from harvest.listings.rules import STRUCK_TAGS
from harvest.listings.structured import Node, about, as_list, meta_tags, types_of

PRODUCT_COLUMNS = ("name", "price", "currency", "availability", "sku", "brand", "image")

_TYPES = {"Product", "ProductGroup", "ProductModel", "IndividualProduct", "Vehicle", "Car", "Book"}
_AVAILABILITIES = {
    name.lower(): name
    for name in (
        *("InStock", "OutOfStock", "PreOrder", "PreSale", "BackOrder", "SoldOut", "Discontinued", "MadeToOrder"),
        *("LimitedAvailability", "OnlineOnly", "InStoreOnly", "Reserved"),
    )
} | {"oos": "OutOfStock"}
_FORMER = re.compile(r"(?<![a-z])(old|was|rrp|msrp|compare|strike|original|before|save|saving|shipping|related)", re.I)
_MAX_PRICE_LENGTH = 60


def read_product(page: ResultPage, language: str) -> dict[str, Any]:
    products = [item for item in page.items if _TYPES.intersection(types_of(item))]
    own = about(products, page.url, page.heading)
    tags = meta_tags(page.selector)

    def first(name: str, *tag_names: str, among: list[Node] = own, inner: str = "name") -> str | None:
        declared = [value for node in among for value in as_list(node.get(name))]
        values = [each.get(inner) if isinstance(each, dict) else each for each in declared]
        values += [
            value for tag in tag_names for prefix in ("product", "og") for value in tags.get(f"{prefix}:{tag}", ())
        ]
        return next(
            filter(None, (plain_text(printable(str(each))) for each in values if isinstance(each, str | int | float))),
            None,
        )

    offers = [offer for product in own for offer in _offers(product)]
    price, currency = None, None
    # Each offer has its own currency, and the tags come last.
    for among in [*([offer] for offer in offers), []]:
        tag_names = () if among else ("sale_price:amount", "price:amount")
        text = first("price", *tag_names, among=among) or first("lowPrice", among=among) or ""
        price, currency = read_money(text, "en" if re.fullmatch(r"\d+\.\d+", text) else language)
        if price:
            sign = first("priceCurrency", "price:currency", among=among + offers) or ""
            currency = currency_code(sign.upper(), language) or currency
            break
    # A page of several products, none of which it is about, is a list.
    if not price and (own or not products):
        price, currency = _shown_price(page, language)
    if not own and not price and "product" not in "".join(tags.get("og:type", ())).lower():
        return dict.fromkeys(PRODUCT_COLUMNS)
    stock = re.sub(r".*/|[\W_]", "", first("availability", "availability", among=offers) or "").lower()
    image = first("image", "image", inner="url")
    return {
        "name": first("name") or page.heading or None,
        "price": price or None,
        "currency": currency if price else None,
        "availability": _AVAILABILITIES.get(stock),
        "sku": first("sku", "retailer_item_id", among=own + offers),
        "brand": first("brand", "brand"),
        "image": image and hit_url(page.base, image),
    }


def _offers(product: Node) -> Iterator[Node]:
    """All that may hold its price, without the prices that are only shown for comparison."""
    for key in ("offers", "priceSpecification", "hasVariant"):
        for each in as_list(product.get(key)):
            if isinstance(each, dict) and not re.search("ListPrice|Strikethrough|SRP", str(each.get("priceType"))):
                yield from _offers(each)
    yield product


def _shown_price(page: ResultPage, language: str) -> tuple[Number | None, str | None]:
    """The first price after the heading that is neither struck out nor part of a link to another page."""
    named = "contains(translate(concat(@class, @id, @itemprop), 'PRICE', 'price'), 'price')"
    marked = page.selector.xpath("//*[@itemprop='price'][not(ancestor::a[@href])]")
    after = page.selector.xpath(f"(//h1[normalize-space()])[1]/following::*[{named}][not(ancestor::a[@href])]")
    for found in [*(marked if len(marked) == 1 else ()), *after]:
        if any(map(_is_former, [found.root, *list(found.root.iterancestors())[:2]])):
            continue
        text = re.sub(r"[.,\s]+\.(?=\d)", ".", one_line(_current_text(found.root)))
        amount, currency = read_money(text, language) if len(text) <= _MAX_PRICE_LENGTH else (None, None)
        # A currency's sign may be one that only its own country knows.
        if amount and (currency or re.fullmatch(r"[\d\s.,]+[^\d%]{1,4}|[^\d%]{1,4}[\d\s.,]+", text)):
            return amount, currency
    return None, None


def _is_former(element: Any) -> bool:
    return element.tag in STRUCK_TAGS or bool(_FORMER.search(f"{element.get('class')} {element.get('id')}"))


def _current_text(element: Any) -> str:
    if not isinstance(element.tag, str) or element.tag in {"script", "style"} or _is_former(element):
        return ""
    # Raised cents would otherwise run into the whole units.
    point = "." * (element.tag == "sup" and bool(re.fullmatch(r"\d\d", element.text or "")))
    return point + (element.text or "") + "".join(_current_text(child) + (child.tail or "") for child in element)
