"""The whole path, with the smallest real model as both teacher and student."""

import json

from tests.mmidr.labelled_posts import POSTS, SMALLEST, lines
from tests.ragar.town import poster


def test_a_local_teacher_explains_and_a_student_learns(distill, configure, write_posts, tmp_path):
    configure(teacher=SMALLEST, student_base=SMALLEST)
    (tmp_path / "sign.jpg").write_bytes(poster("Closed for repairs"))
    training = write_posts([POSTS[0], POSTS[3] | {"images": ["sign.jpg"]}])
    figures = distill(training, "--valid", write_posts([POSTS[1]], "valid.jsonl")).figures

    folder = tmp_path / "student"
    assert lines(folder / "dossiers.jsonl")[1]["dossier"]["words_in_image"] == "Closed for repairs"
    written = lines(folder / "rationales.jsonl")
    assert [(it["post_id"], it["label"], it["written_by"]) for it in written] == [
        ("p0", "fake", "model"),
        ("p3", "real", "model"),
    ]
    assert "kettle" in written[0]["because"]
    assert (figures["trained_on"], figures["rationales"], figures["posts"]) == (2, 2, 1)
    assert figures["student"] == f"{SMALLEST}@{json.loads((folder / 'student.json').read_text())['version']}"
    # What vLLM asks of an adapter: plain LoRA, of a rank within its default limit.
    adapter = json.loads((folder / "adapter_config.json").read_text())
    assert (adapter["peft_type"], adapter["base_model_name_or_path"]) == ("LORA", SMALLEST)
    assert adapter["r"] <= 16
    assert (adapter["bias"], adapter["modules_to_save"], adapter["use_dora"]) == ("none", None, False)
