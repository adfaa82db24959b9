import gzip
import io
import random
import zipfile

import pytest

from streams.core.failures import BadRecord, Refusal
from streams.core.post import Limits, Post
from streams.evidence.files import read_evidence
from streams.intake.posts import read_posts


def workbook():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>\n")
    return data.getvalue()


OTHERS = {
    "xlsx": workbook(),
    "rtf": b"{\\rtf1\\ansi\nThe pier stands.\n}",
    "gz": gzip.compress(b"The pier stands."),
    "db": b"SQLite format 3\0\x10\0\n\n",
    "enc": random.Random(1).randbytes(5000),
}


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        *[(kind, "a picture") for kind in ("png", "jpeg", "gif", "webp", "bmp", "tiff", "avif")],
        ("pdf", "a PDF"),
        ("xlsx", "a workbook"),
        ("rtf", "a workbook or a word processor's"),
        ("gz", "compressed"),
        ("db", "binary"),
        ("enc", "binary"),
    ],
)
def test_a_binary_file_gets_one_line_whatever_its_name(tmp_path, picture, kind, words):
    content = OTHERS.get(kind) or picture(kind=kind)
    (notes := tmp_path / "notes.txt").write_text("The pier stands.")
    for name in f"a.{kind}", "a", "a.csv", "a.json", "a.txt", "a.html":
        (path := tmp_path / name).write_bytes(content)
        problem, document = read_evidence([path, notes], Limits())
        assert f"{name}: the file is {words}" in str(problem)
        assert document.text == "The pier stands."
        with pytest.raises(Refusal, match=f"{name} is {words}"):
            list(read_posts(path, Post, Limits()))


def test_a_drawing_is_a_picture_and_a_page_in_utf_16_is_text(tmp_path):
    (tmp_path / "a.svg").write_text("<svg>\n<g/>\n</svg>")
    (tmp_path / "a.html").write_text("<p>The pier stands.</p>", "utf-16")
    problem, document = read_evidence([tmp_path / "a.svg", tmp_path / "a.html"], Limits())
    assert "is a picture" in str(problem)
    assert document.text == "The pier stands."


@pytest.mark.parametrize("first", [b'\0\0\0\0{"id": 1}', b'{"id": 1, "text": "\0\1\2\3"}', b"BM\xe9 GIF"])
def test_a_damaged_first_line_does_not_make_a_file_binary(tmp_path, first):
    (path := tmp_path / "a.jsonl").write_bytes(first + b'\n{"id": 2, "text": "Hi"}\n')
    assert [type(each) for each in read_posts(path, Post, Limits())] == [BadRecord, Post]
