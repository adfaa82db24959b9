import copy
import random

import pytest
import torch

from streams.int8.torch_layers import quantize
from streams.mmidr.chat_model import ChatModel, load_model, load_tokenizer
from streams.mmidr.context import STUDENT_PROMPT, Explanation, PostContext
from streams.mmidr.packing import SHARED, PackedSequence
from streams.mmidr.template import ChatTemplate
from streams.mmidr.training import Recipe, evenly_mixed, train, weighted
from tests.mmidr.labelled_posts import FAKE, REAL


@torch.no_grad()
def test_posts_in_a_pack_get_the_odds_that_they_would_alone(tiny):
    network, _ = load_model(str(tiny))
    start, rows = [5, 6, 7], {0: [10, 11], 1: [20, 21, 22, 23], 2: [30]}
    together = network(**PackedSequence().extend({SHARED: start} | rows)).logits[0, len(start) :]
    alone = [network(torch.tensor([start + row])).logits[0, len(start) :] for row in rows.values()]
    assert torch.allclose(together, torch.cat(alone), atol=1e-4)


@torch.no_grad()
def test_int8_keeps_small_activations_beside_a_huge_one():
    torch.manual_seed(0)
    exact, rows = torch.nn.Sequential(torch.nn.Linear(128, 32)), torch.randn(1, 5, 128)
    rows[..., 3], exact[0].weight[:, 3] = 100, 0
    quantize(rounded := copy.deepcopy(exact), threads=1)
    assert 0 < (rounded(rows) - exact(rows)).norm() / exact(rows).norm() < 0.2


def test_only_the_answer_is_learnt_and_an_unsound_rationale_leaves_its_label(tiny):
    template = ChatTemplate(load_tokenizer(str(tiny)), STUDENT_PROMPT)

    def learnt(because):
        pair = PostContext(post="angry mailbox"), Explanation("fake", because)
        pairs = list(zip(*weighted(pair, template, Recipe(base="", epochs=1, label_weight=7)), strict=True))
        assert [token for token, weight in pairs if weight == 7] == [template.labels["fake"]]
        return template.tokenizer.decode([token for token, weight in pairs if weight])

    assert learnt('"angry" is a joke.') == 'The post is fake because "angry" is a joke.<|im_end|>'
    assert learnt("Reuters denied the mailbox.") == learnt("") == "The post is fake"


def test_every_batch_has_its_share_of_each_label():
    pairs = [(PostContext(post=str(n)), Explanation("fake" if n < 8 else "real", "")) for n in range(32)]
    mixed = evenly_mixed(pairs, random.Random(0))
    assert set(mixed) == set(pairs)
    assert [sum(it.label == "fake" for _, it in mixed[at : at + 8]) for at in range(0, 32, 8)] == [2] * 4


@pytest.mark.parametrize("labels", [["fake", "real"], ["real", "fake"]])
def test_training_teaches_the_labels_and_company_changes_no_answer(tiny, labels, monkeypatch):
    monkeypatch.setattr("streams.mmidr.training._LEARNING_RATE", 0.01)
    monkeypatch.setattr("streams.mmidr.chat_model._LONGEST_REASON", 4)
    contexts = [PostContext(post=FAKE[0]), PostContext(post=REAL[0])]
    pairs = [(context, Explanation(label, "")) for context, label in zip(contexts, labels, strict=True)]
    student = train(pairs, Recipe(base=str(tiny), label_epochs=30, epochs=30)).merge_and_unload()
    model = ChatModel(student, load_tokenizer(str(tiny)), STUDENT_PROMPT, threads=1)

    explanations = model.explanations(contexts)
    assert model.labels(contexts) == [explanation.label for explanation in explanations] == labels
    assert explanations == [model.explanations([context])[0] for context in contexts]
    assert [explanation.label for explanation in model.explanations(contexts, labels[::-1])] == labels[::-1]
