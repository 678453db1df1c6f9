"""Reading only a part of a stored snapshot."""

from pathlib import Path

from checking import check
from hypothesis import given
from hypothesis import strategies as st
from loopback import page
from planning import night

from harvest.audit import history
from harvest.crawl.packing import pack, unpack_briefly
from harvest.crawl.snapshot import Snapshot
from harvest.extract.document import Document
from harvest.items import Resource

LONG = ("text", "stems", "links")
words = st.sampled_from(["a", "text", "noindex", ',"text":', ',"noindex":', "\\", '"'])
values = st.recursive(st.none() | words, lambda inner: st.lists(inner) | st.dictionaries(words, inner), max_leaves=5)


@given(st.dictionaries(st.sampled_from(["title", "keywords", *LONG, "noindex", "own", "diff"]), values))
def test_a_brief_record_lacks_nothing_but_its_long_values(own):
    record = Resource.blank("http://h.test/", 0, kind="page") | own
    snapshot = Snapshot(Resource(record))
    snapshot.document = Document("Figs")
    brief = unpack_briefly(pack(snapshot))
    assert brief.record | dict.fromkeys(LONG) == record | dict.fromkeys(LONG)
    assert brief.document == Document("Figs")


RULE = """
from harvest.audit import Fault, page_rule

@page_rule("draft", "error", title="Drafts", reason="-", remedy="-")
def draft(page, document):
    return [Fault("is a draft")] * ("draft" in page["text"])
"""


def test_the_audit_of_a_large_crawl_finds_the_same_and_gives_a_projects_rules_the_text(monkeypatch):
    night({"/": page("/a", "/gone", "/moved"), "/a": page(text="a draft"), "/moved": (301, {"Location": "/a"}, "")})
    whole = check("state").findings
    monkeypatch.setattr(history, "RECORDS_WITH_STEMS", 0)
    assert check("state").findings == whole != []
    Path("rules.py").write_text(RULE)
    assert check("state", "--rules", "rules.py").of("draft") == [("draft", "/a", "/a")]
