"""harvest index --semantic, with the real model."""

import shutil
from pathlib import Path

import pytest
from programs import harvest

from harvest import HarvestError
from harvest.extract.html import parse_html
from harvest.index import embedding, searching
from harvest.index.building import index_crawl, index_documents
from harvest.index.embedding import DEFAULT_MODEL
from harvest.index.searching import SiteIndex

STATE = Path("state")
PAGES = {
    "care": """<title>Care</title><h2 id=water>Irrigation</h2>Give young trees a bucket of water in dry weeks.
        <h2 id=pests>Pests</h2>Aphids and caterpillars feed on the foliage. Spray them with soap.""",
    "shop": "<title>Prices</title>We accept cash and credit cards. A crate costs ten euros.",
    "api": "<title>Reference</title><dl><dt id=water_trees>water_trees()<dd>Returns None.</dl>",
}


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A folder with the default model."""
    if not embedding.can_embed():
        pytest.skip("the extra semantic is missing")
    from harvest.index.model import find_model

    try:
        files = find_model(DEFAULT_MODEL)
    except HarvestError as error:
        pytest.skip(str(error))
    folder = tmp_path_factory.mktemp("model")
    for file in files:
        shutil.copy(file, folder)
    return str(folder)


def index(pages, **options):
    return index_documents(STATE, ((name, parse_html(html, name)) for name, html in pages.items()), **options)


def links(query):
    return [match.link for match in SiteIndex(STATE).search(query).matches]


def test_a_question_finds_a_section_that_has_none_of_its_words(model):
    index(PAGES)
    assert links("bugs are eating my leaves") == []
    assert "passages embedded: 4" in harvest("index", STATE, "--semantic", "--model", model).stdout
    (match,) = (answer := SiteIndex(STATE).search("bugs are eating my leaves")).matches
    assert (match.link, match.missing, answer.total) == ("care#pests", ["bugs", "eating", "leaves"], 1)
    assert links("water_trees")[0] == links("water trees")[0] == "api#water_trees"
    assert links("bugs are eating my leaves -soap") == links('bugs eating "my leaves"') == links("xqzv") == []


@pytest.mark.usefixtures("model")
def test_the_flag_alone_takes_the_default_model():
    index(PAGES)
    assert "passages embedded: 4" in harvest("index", STATE, "--semantic").stdout


def test_only_changed_sections_are_embedded_again_with_the_indexs_own_model(model):
    copy = shutil.copytree(model, "./model")
    assert index(PAGES, model=copy).embedded == 4
    shutil.rmtree(copy)
    assert index({"care": PAGES["care"].replace("a bucket", "two buckets")}).embedded == 1
    assert index_crawl(STATE, model=embedding.ANY_MODEL).embedded == 0
    assert links("which payment methods do you take") == ["shop"]
    assert index(PAGES, replaces=True).embedded is None
    assert (links("which payment methods do you take"), [*STATE.glob("index/model*")]) == ([], [])


def test_a_bad_model_changes_nothing(model):
    index(PAGES)
    with pytest.raises(HarvestError, match=r"must be a folder with tokenizer\.json"):
        index({"new": "medlar"}, model="./nowhere")
    Path(shutil.copytree(model, "broken"), "model_quantized.onnx").write_text("no model")
    with pytest.raises(HarvestError, match="cannot load the model"):
        index({"new": "medlar"}, model="broken")
    assert links("medlar") == []


def test_without_the_extra_the_words_are_still_searched(model, monkeypatch, caplog):
    index(PAGES, model=model)
    for module in (embedding, searching):
        monkeypatch.setattr(module, "can_embed", lambda: False)
    assert links("crate") == ["shop"]
    assert "only its words are searched" in caplog.text
    with pytest.raises(HarvestError, match=r"\[semantic\]"):
        index(PAGES)
