"""Every secret here holds a mark, which must never be seen again."""

import traceback

import pytest
import trustme
from cryptography.hazmat.primitives import serialization as pem

from streams.app.kafka import open_cluster
from streams.app.triton import open_triton
from streams.core.failures import Refusal
from streams.settings import PREFIX, Settings, load_settings
from tests.connection.secured_servers import MARK

LOGIN = {"kafka_user": "us", "kafka_password": MARK, "kafka_sasl_mechanism": "PLAIN"}
SECRETS = [name for name, field in Settings.model_fields.items() if "SecretStr" in str(field.annotation)]


@pytest.fixture
def connect(use):
    def with_settings(settings):
        use(settings)
        return load_settings(), open_cluster(load_settings())

    return with_settings


@pytest.fixture
def files(tmp_path, monkeypatch):
    issued = trustme.CA().issue_cert("client")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "client.pem")
    key = pem.load_pem_private_key(issued.private_key_pem.bytes(), None)
    locked = key.private_bytes(
        pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.BestAvailableEncryption(b"right")
    )
    (tmp_path / "locked.key").write_bytes(locked)
    monkeypatch.chdir(tmp_path)


def whole(error):
    return repr(error) + "".join(traceback.format_exception(error))


def test_a_setting_that_is_named_like_a_secret_is_kept_as_one():
    named = {name for name in Settings.model_fields if name.endswith(("_key", "_password", "_secret"))}
    assert {"kafka_password", "endpoint_key"} <= named <= set(SECRETS)


def test_settings_and_a_cluster_can_be_printed(connect):
    endpoint = {"endpoint_url": f"https://us:{MARK}@llm.test/v1", "endpoint_model": "m", "endpoint_key": MARK}
    settings, cluster = connect(LOGIN | endpoint)
    assert cluster.security.login.password.get_secret_value() == MARK
    assert MARK not in f"{settings!r} {settings} {settings.model_dump_json()} {cluster!r}"


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"kafka_password": MARK}, "set all of kafka_user, kafka_password and kafka_sasl_mechanism"),
        ({"kafka_pasword": MARK}, "did you mean kafka_password"),
        (LOGIN | {"kafka_sasl_mechanism": MARK}, "SCRAM-SHA-512"),
        (LOGIN | {"kafka_tls": False, "kafka_ca_file": "client.pem"}, "kafka_tls is false"),
        ({"kafka_servers": f"us:{MARK}@kafka.test:9092"}, "kafka_servers"),
        ({"triton_url": f"us:{MARK}@triton.test:8001"}, "triton_url"),
        ({"kafka_key_file": f"-----BEGIN PRIVATE KEY-----\n{MARK * 200}"}, "kafka_key_file: give the path"),
        ({"kafka_ca_file": "absent.pem"}, "kafka_ca_file.*No such file"),
        ({"kafka_ca_file": "locked.key"}, "kafka_ca_file.*holds no certificate"),
        ({"kafka_certificate_file": "client.pem"}, "set both kafka_certificate_file and kafka_key_file"),
        ({"kafka_certificate_file": "client.pem", "kafka_key_file": "locked.key"}, "password is missing"),
        (
            {
                "kafka_certificate_file": "client.pem",
                "kafka_key_file": "locked.key",
                "kafka_key_password": MARK,
            },
            "password is missing or wrong",
        ),
        ({"endpoint_url": f"us:{MARK}@llm.test", "endpoint_model": "m"}, "endpoint_url"),
        ({"endpoint_url": f"https://us:{MARK}@llm.test", "endpoint_key": MARK}, "endpoint_model"),
        ({"endpoint_key": f"{MARK}\n{MARK}"}, "endpoint_key"),
        ({"claimreview_feeds": f"https://us:{MARK}@feed.test"}, "claimreview_feeds"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(connect, files, wrong, words):
    with pytest.raises(Refusal, match=words) as refusal:
        connect(wrong)
    assert MARK not in whole(refusal.value)


@pytest.mark.parametrize("written", ["{} = {}", '{} = "{}', '{} = {{a = "{}"}}', '{} = [["{}"]]'])
def test_a_secret_that_is_badly_written_in_the_file_is_not_repeated(tmp_path, monkeypatch, written):
    monkeypatch.setenv(f"{PREFIX}CONFIG", str(file := tmp_path / "settings.toml"))
    for name in SECRETS:
        file.write_text(written.format(name, MARK))
        with pytest.raises(Refusal) as refusal:
            load_settings()
        assert MARK not in whole(refusal.value)


def test_a_bad_file_for_triton_is_refused_at_once(files):
    with pytest.raises(Refusal, match=r"triton_ca_file.*holds no certificate"):
        open_triton(Settings(triton_ca_file="locked.key"))
