"""The conditions of filter and notify_if."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harvest.errors import ConfigError
from harvest.exporters.selection import OnlyFilter
from harvest.formats.conditions import Sieve, read_conditions
from harvest.formats.spooling import Table
from harvest.items import Record

DIFF = {
    "fields": {"price": {"old": 12, "new": 9.5}, "stock": {"old": None, "new": "3"}},
    "edits": [{"heading": "Prices", "old": "A crate is confirmed.", "new": "A crate is cancelled."}],
    "pages": ["http://a.test/other"],
    "page_count": 1,
}
ROW = {"name": "Figs: <ripe>", "price": 9.5, "stock": "3", "dc:size": None, "text": "", "diff": DIFF}


def holds(source, record):
    sieve = Sieve("filter", read_conditions(source))
    sieve.note(record, {})
    sieve.check_fields()
    return sieve.accepts(record)


@pytest.mark.parametrize(
    "source",
    [
        *("name~^Figs: <", "title ~ ripe", "name!~Plums", "name!~:fell", "price<10", "price > -1", "stock>2.5"),
        *("price:changed", " price : FELL\r", "stock:changed", "text:changed", "diff:changed", "price:fell\nprice<10"),
        *("diff~cancelled", "diff~confirmed", "diff~^12$", "diff!~Prices|other|old"),
    ],
)
def test_these_hold(source):
    assert holds(source, ROW)


@pytest.mark.parametrize(
    "source",
    ["price<9.5", "price:rose", "name:changed", "stock:rose", "dc:size<1", "dc:size:changed", "price:fell\nprice>10"],
)
def test_these_do_not(source):
    assert not holds(source, ROW)


def test_a_record_without_a_diff_has_not_changed():
    assert not any(holds(each, {"price": 1}) for each in ("price:changed", "price:fell", "diff~."))


@pytest.mark.parametrize("source", ["price", "price=3", "price<", "price<=3", "price<9,50", "price:dropped", "a~("])
def test_a_bad_condition_is_refused(source):
    with pytest.raises(ValueError, match=r"is not|bad pattern"):
        read_conditions(source)


def test_a_misspelt_field_and_an_untyped_number_are_named(caplog):
    with pytest.raises(ConfigError, match="did you mean price"):
        holds("prize:fell", ROW)
    assert not holds("price<2000", {"price": "1.299 €"}) and "price_type = number or money" in caplog.text


@given(st.floats(allow_nan=False, allow_infinity=False), st.floats(allow_nan=False, allow_infinity=False))
def test_numbers_compare_alike_as_text(old, new):
    for form in (float, str):
        row = {"n": form(new), "diff": {"fields": {"n": {"old": form(old), "new": form(new)}}}}
        found = [holds(each, row) for each in ("n:fell", f"n<{old}", "n:rose", f"n>{old}")]
        assert found == [new < old] * 2 + [new > old] * 2


@pytest.mark.parametrize("name", ["csv", "atom", "html"])
def test_a_table_is_filtered_by_its_records_diffs(name):
    options = {"filter": ["price:fell", "price<5"]}
    only, table = OnlyFilter({"format": name, "item_export_kwargs": options}), Table(name, options)
    for title, old, new in (("Fell", 9, 4), ("Rose", 1, 4), ("Dear", 9, 8)):
        diff = {"fields": {"price": {"old": old, "new": new}}}
        if only.accepts(row := Record(title=title, url=f"http://a.test/{old}{new}", price=new, diff=diff)):
            table.add(row)
    table.write(file := io.BytesIO(), {})
    assert [title in file.getvalue() for title in (b"Fell", b"Rose", b"Dear")] == [True, False, False]


def test_a_price_in_another_currency_has_not_fallen():
    fields = {"price": {"old": 2000, "new": 19}, "price_currency": {"old": "JPY", "new": "EUR"}}
    assert not holds("price:fell", {"price": 19, "diff": {"fields": fields}})
