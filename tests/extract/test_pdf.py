"""Reading PDFs."""

import random

import pytest
from pdfs import pdf

from harvest import HarvestError
from harvest.extract import pdf as reader
from harvest.extract.pdf import read_pdf


def test_each_page_with_text_is_a_section():
    document = read_pdf(pdf("Figs ripen late", "", "Plums ripen early", title="Fruit calendar"))
    assert (document.title, document.body) == ("Fruit calendar", "Figs ripen late\nPlums ripen early")
    assert [(each.anchor, each.text) for each in document.sections] == [
        ("page=1", "Figs ripen late"),
        ("page=3", "Plums ripen early"),
    ]


def test_the_first_line_serves_as_the_title_and_broken_words_are_joined():
    document = read_pdf(pdf("Pruning\nCut in win-\nter only"))
    assert (document.title, document.body) == ("Pruning", "Pruning\nCut in winter only")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (pdf("Figs", is_encrypted=True), "is encrypted"),
        (pdf("", ""), "may be scanned"),
        (pdf("Figs")[:60], "is broken"),
        (b"<html>Not found", "is broken"),
        (b"", "is broken"),
    ],
    ids=["encrypted", "scanned", "truncated", "html", "empty"],
)
def test_one_that_cannot_be_read_says_why(body, reason):
    with pytest.raises(HarvestError, match=reason):
        read_pdf(body)


@pytest.mark.parametrize(("limit", "unit"), [("MAX_PAGES", "pages"), ("MAX_CHARACTERS", "characters")])
def test_limits(monkeypatch, limit, unit):
    monkeypatch.setattr(reader, limit, 2)
    with pytest.raises(HarvestError, match=f"more than 2 {unit}"):
        read_pdf(pdf("a", "b", "c"))


def test_a_damaged_one_is_read_or_refused():
    chance, whole = random.Random(0), pdf("Figs ripen late", "Plums", title="Fruit")
    for _ in range(200):
        body = bytearray(whole)
        for place in chance.sample(range(len(body)), 5):
            body[place] = chance.randrange(256)
        try:
            assert read_pdf(bytes(body)).sections
        except HarvestError as error:
            assert str(error).startswith("the PDF ")
