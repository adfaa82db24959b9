import re
from pathlib import Path

import pytest

from streams.app.kafka import open_cluster
from streams.core.failures import Refusal
from streams.settings import Settings, load_settings


@pytest.fixture
def toml(tmp_path, monkeypatch):
    monkeypatch.setenv("FACTSTREAM_CONFIG", str(tmp_path / "settings.toml"))
    return (tmp_path / "settings.toml").write_text


def test_a_variable_wins_over_the_file(toml, monkeypatch):
    toml("partitions = 7\nmax_images = 3")
    monkeypatch.setenv("FACTSTREAM_MAX_IMAGES", "5")
    assert (load_settings().partitions, load_settings().max_images) == (7, 5)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("partitons = 7", "partitons in .* is not a setting; did you mean partitions"),
        ("partitions = 0", "partitions: Input should be greater than 0"),
        ('kafka_servers = "127.0.0.1:99999"', "kafka_servers: write an address as host:port"),
        (f'home = "{__file__}/home"', "a file is in the way"),
        ('trusted_publishers = ["com"]', "every site under .com"),
        ("partitions = ", "cannot read the settings"),
    ],
)
def test_a_wrong_setting_in_the_file_is_named(toml, text, words, monkeypatch):
    monkeypatch.delenv("FACTSTREAM_HOME")
    toml(text)
    with pytest.raises(Refusal, match=words):
        load_settings()


def test_a_misspelt_variable_is_a_wrong_call(factstream, monkeypatch):
    monkeypatch.setenv("FACTSTREAM_KAFKA_SERVER", "127.0.0.1:1")
    assert "did you mean kafka_servers?" in factstream("status", code=2).stderr


def test_every_setting_is_documented():
    manual = "".join(page.read_text() for page in (Path(__file__).parent.parent / "docs").glob("*.md"))
    assert set(Settings.model_fields) <= set(re.findall(r"`(\w+)`", manual))


def test_a_home_may_start_with_a_tilde(monkeypatch):
    monkeypatch.setenv("FACTSTREAM_HOME", "~/elsewhere")
    assert load_settings().home == Path.home() / "elsewhere"


def test_no_topic_asks_for_messages_over_8_mib_unless_the_user_does(monkeypatch):
    def largest():
        configs = open_cluster(load_settings()).topics.managed().values()
        return max(int(config.get("max.message.bytes", 0)) for config in configs)

    assert largest() == 8 * 2**20
    monkeypatch.setenv("FACTSTREAM_MAX_RECORD_BYTES", str(16 * 2**20))
    assert largest() > 16 * 2**20
