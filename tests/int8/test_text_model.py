import subprocess
import sys
from unittest import mock

from huggingface_hub.constants import HF_HOME
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from streams.settings import load_settings


def test_a_judge_of_the_default_kind_is_built_from_nothing(tmp_path, monkeypatch):
    """The other tests find the judge's engine in the cache, so they would not notice."""
    judge, tiny = load_settings().judge, tmp_path / "tiny"
    sizes = {"hidden_size": 16, "pooler_hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    with mock.patch("torch.jit.script", lambda function: function, create=True):
        model = AutoModelForSequenceClassification.from_config(AutoConfig.from_pretrained(judge, **sizes))
    model.save_pretrained(tiny)
    AutoTokenizer.from_pretrained(judge).save_pretrained(tiny)

    monkeypatch.setenv("HF_HOME", HF_HOME)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    script = f"from streams.int8.text_model import JUDGE, build; build(JUDGE, {str(tiny)!r})"
    built = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "leaked" not in built.stderr
    assert len(list(tmp_path.glob("cache/**/model.onnx"))) == 1
