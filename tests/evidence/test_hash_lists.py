import pytest

from streams.core.evidence import Document, FactCheck
from streams.core.post import Limits
from streams.evidence.files import read_evidence

A, B, OTHER = "f8" * 32, "0c" * 32, "ab" * 32


def read(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return list(read_evidence([tmp_path / name], Limits()))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("bare.txt", f"\ufeff{A.upper()}\r\n\r\n{B}\r\n"),
        ("titled.csv", f"Our hashes;\npdq;note\n{A};flood\n;\n{B};shark\n"),
        ("signals", f"pdq {A}\nurl https://example.org/a\npdq {B}\nsha256 {OTHER}\n"),
        (
            "printed.txt",
            f"'Shared' pdq {A} POSITIVE_CLASS\n'Shared' pdq {B} \n'Shared' pdq {OTHER} NEGATIVE_CLASS",
        ),
        (
            "dataset.csv",
            "signal_type,signal_str,collab,category,tags\n"
            f"pdq,{A},Shared,POSITIVE_CLASS,a b\npdq,{OTHER},Shared,FALSE_POSITIVE,\n"
            f"video_md5,{'1' * 32},Shared,,\n"
            f"pdq,{B},Shared,INVESTIGATION_SEED,",
        ),
        (
            "descriptors.csv",
            f"id,td_raw_indicator,td_indicator_type,td_status\n1,{A},HASH_PDQ,MALICIOUS\n2,{B},HASH_PDQ,UNKNOWN\n"
            f"3,{OTHER},HASH_SHA256,MALICIOUS\n4,{OTHER},HASH_PDQ,NON_MALICIOUS",
        ),
        ("tagged.jsonl", "\n".join(f'{{"raw_indicator": "{h}", "type": "HASH_PDQ"}}' for h in (A, B))),
        ("hasher.txt", f"{A},100,a.jpg\nhash={B},norm=128,delta=0,quality=100,filename=b.jpg"),
    ],
    ids=lambda value: value[:16],
)
def test_each_form_gives_the_hashes_of_harmful_images_and_no_others(tmp_path, name, text):
    [found] = read(tmp_path, name, text)
    assert (found.name, found.pdq) == (name, (B, A))


def test_a_list_whose_hashes_are_all_retracted_is_empty_and_says_so(tmp_path):
    bad, found = read(tmp_path, "list.txt", f"pdq {A} NEGATIVE_CLASS")
    assert ("now empty" in str(bad), found.pdq) == (True, ())


def test_a_hash_of_an_unknown_type_or_on_a_broken_row_is_named_and_not_banked(tmp_path):
    *bad, found = read(tmp_path, "list.csv", f'pdq,{A}\npqd,{B}\npdq,"{OTHER}\n",NEGATIVE_CLASS')
    assert (len(bad), found.pdq) == (2, (A,))


def test_a_line_without_a_hash_is_named_and_the_others_are_kept(tmp_path):
    bad, found = read(tmp_path, "list.txt", f"{B[:-1]}\n{A}\n{B}")
    assert ("line 1 has no PDQ hash" in str(bad), found.pdq) == (True, (B, A))


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("documents.csv", f"id,text\n{A},Bees can count.\n{B},Owls cannot.", Document),
        ("checks.csv", f"id,claim,pdq\n1,Bees can count.,{A}|{B}", FactCheck),
        ("checks.jsonl", f'{{"id": 1, "pdq": "{A}", "claim": "Bees can count."}}', FactCheck),
        ("howto.txt", "Each signal_type has its own column.", Document),
        ("notes.txt", f"The report is out.\nIts checksum is\n{A}", Document),
    ],
    ids=lambda value: str(value)[:16],
)
def test_other_evidence_that_holds_hashes_is_no_hash_list(tmp_path, name, text, kind):
    assert {type(record) for record in read(tmp_path, name, text)} == {kind}
