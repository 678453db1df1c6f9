import pytest

from harvest import HarvestError
from harvest.arguments import parse_options
from harvest.config.ini import parse_ini
from harvest.config.options import SiteOptions


def values(text):
    return {key: given.value for key, given in parse_ini(text, "c.ini")["a"].items()}


def test_blocks_with_stray_blanks_stay_apart():
    assert values("[a]\nk=<<EOT\nx\nEOT \nj=<< EOT\ny\nEOT") == {"k": "x", "j": "y"}


def test_a_forgotten_end_of_a_block_is_named():
    with pytest.raises(HarvestError, match=r"c\.ini:2: .* another block starts before EOT"):
        values("[a]\nk=<<EOT\nx\nj=<<EOT\ny\nEOT")


def test_joined_files():
    assert values("[a]\nk=1\n\ufeff[a]\nk=2") == {"k": "1\n2"}


def test_an_option_in_two_letter_cases_is_refused():
    with pytest.raises(HarvestError, match="more than once, also as Max"):
        parse_options(SiteOptions, parse_ini("[a]\nMax=1\nmax=2", "c.ini")["a"])
