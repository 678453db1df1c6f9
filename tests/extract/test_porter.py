"""The short cuts around nltk's Porter stemmer change no stem."""

import re
import sys
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from nltk.stem import PorterStemmer
from programs import ROOT

from harvest.extract.stems import Stemmer

# Every ending that nltk's rules name, so that a new rule in a later release is tried too
ENDINGS = sorted(set(re.findall(r'"([a-z]{1,8})"', Path(sys.modules[PorterStemmer.__module__].__file__).read_text())))


def differences(words):
    ours, theirs = Stemmer().load(), PorterStemmer().stem
    return {word: (ours(word), theirs(word)) for word in words if ours(word) != theirs(word)}


def test_the_words_of_the_docs_and_each_pair_of_endings():
    words = {word for page in (ROOT / "docs").glob("*.md") for word in re.findall("[a-z]+", page.read_text())}
    assert len(ENDINGS) > 80
    assert not differences([*words, *ENDINGS, *(f"relat{first}{second}" for first in ENDINGS for second in ENDINGS)])


@given(st.text("abeilnsty_1", max_size=6), st.lists(st.sampled_from(ENDINGS), max_size=3))
def test_made_up_words(start, endings):
    assert not differences([start + "".join(endings)])
