import io
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from programs import BIN, command, need, run

from harvest import html_to_ntv
from harvest.extract.docseq import read_documents, to_xml

PAGE = "<title>Früh &amp; spät</title><meta name=keywords content='a, b'><meta name=description content=D><p>Body"
MARKUP = st.sampled_from(
    [b"<title>", b"<meta charset=utf-16>", b"&#1;", b"&#xD800;", b"]]>", b"\xef\xbf\xbf", b"<?", b"\xff\xfe"]
)


def convert(*arguments, **options):
    return run(command("html2ntvml", *arguments), **options)


def filenames(xml):
    return [each.text for each in ElementTree.fromstring(xml).iter("filename")]


def test_layout():
    assert html_to_ntv(PAGE, filename="a&b.html", title_length=3) == (
        "<document>\n<attributes>\n<filename>a&amp;b.html</filename>\n<title>Frü</title>\n</attributes>\n<text>\n"
        "<description>D</description>\n<keywords>a, b</keywords>\n<title>Früh &amp; spät</title>\n"
        "Body\n</text>\n</document>\n"
    )


@given(st.lists(st.binary(max_size=20) | MARKUP).map(b"".join), st.text())
def test_any_bytes_give_xml_that_survives_docseq(html, name):
    xml = html_to_ntv(html, filename=name).encode()
    assert ElementTree.fromstring(xml).tag == "document"
    (document,) = read_documents(io.BytesIO(xml), "test")
    assert ElementTree.canonicalize(to_xml(document)) == ElementTree.canonicalize(xml)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("<meta charset=koi8-r>Чай".encode("koi8-r"), []),
        ("<meta charset=koi8-r>Чай".encode("utf-8-sig"), []),
        ("Чай".encode("utf-16"), []),
        ("Чай".encode("cp1251"), ["-E", "windows-1251"]),
        ("Ч<% x %>а<?php y ?>й".encode(), ["-pE", "utf-8"]),
        ("Ч<% x %>ай".encode(), ["-a", "-E", "utf-8"]),
    ],
)
def test_decoding_and_server_code(content, flags):
    Path("p.html").write_bytes(content)
    assert "\nЧай\n" in convert(*flags, "-f", "p.html").stdout


def test_names_come_from_f_and_then_from_stdin():
    names = ["a b.html", "차.html", "line\nbreak.html"]
    for name in names:
        Path(name).write_text(PAGE)
    assert filenames(convert("-f", names[0], input=f"\ufeff{names[1]}\r\n\r\n").stdout) == names[:2]
    assert filenames(convert("-0", input="\0".join(names)).stdout) == names


def test_a_long_list_keeps_its_order():
    names = [f"{number}.html" for number in range(500)]
    for name in names:
        Path(name).write_text(PAGE)
    assert filenames(convert(input="\n".join(names)).stdout) == names


def test_bad_files_are_named_and_the_rest_converted():
    Path("good.html").write_text(PAGE)
    Path("binary.gif").write_bytes(bytes(range(32)) * 10)
    with Path("huge.html").open("wb") as huge:
        huge.truncate(50_000_001)
    result = convert("-i", "-f", "missing.html", "huge.html", "binary.gif", "good.html", status=1)
    assert filenames(result.stdout) == ["good.html"]
    assert result.stderr.splitlines() == [
        "html2ntvml: missing.html: No such file or directory",
        "html2ntvml: huge.html: larger than the limit of 50 MB",
    ]


@pytest.mark.parametrize("flags", [[], ["-t", "x"], ["-E", "klingon"], ["-z"]])
def test_bad_usage_is_one_line(flags):
    result = convert(*flags, status=2)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_a_closed_pipe_ends_quietly():
    Path("p.html").write_text(PAGE * 200)
    result = subprocess.run(
        f"yes p.html | head -n 5000 | {BIN}/html2ntvml | head -c 5", shell=True, capture_output=True
    )
    assert (result.stdout, result.stderr) == (b"<?xml", b"")


def test_docseq_makes_one_container_of_bare_and_wrapped_xml():
    Path("p.html").write_text(PAGE)
    wrapped, bare = convert("-f", "p.html").stdout, convert("-nb", "-f", "p.html").stdout
    xml = run(command("docseq"), input=wrapped + bare + wrapped).stdout
    assert (filenames(xml), xml.count("<ntv:docseq")) == (["p.html"] * 3, 1)


def test_docseq_resolves_no_entity():
    Path("secret").write_text("classified")
    xml = '<!DOCTYPE d [<!ENTITY e SYSTEM "secret">]><document><text>&e;</text></document>'
    result = run(command("docseq"), input=xml, status=1)
    assert "classified" not in result.stdout
    assert "stdin:1: malformed XML" in result.stderr
    assert "no DOCTYPE is accepted" in result.stderr


def test_the_filters_import_nothing_heavy():
    code = "import sys, harvest.cli.html2ntvml, harvest.cli.docseq; print(*sys.modules)"
    assert not {"scrapy", "nltk", "itemadapter", "lxml"} & set(run([sys.executable, "-c", code]).stdout.split())


def test_the_apache_manual_is_readable_in_all_its_languages():
    files = need(sorted(Path("/usr/share/doc/apache2-doc/manual").glob("**/*.html")), "apache2-doc")
    xml = convert(input="\n".join(map(str, files))).stdout
    assert len(filenames(xml)) == len(files)
    assert "아파치" in xml
    assert "\ufffd" not in xml
