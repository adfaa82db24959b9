"""The chart's objects, against a real API server and the operators' published models."""

import os
import re
import secrets
from collections import defaultdict
from unittest.mock import patch

import pytest
import trustme
import yaml
from cloudcoil.models.keda.v1alpha1 import ScaledObject, TriggerAuthentication
from cloudcoil.models.prometheus_operator.v1 import PrometheusRule, ServiceMonitor

from streams.app.kafka import open_cluster
from streams.settings import Settings, load_settings
from tests.deploy.kubelet import Kubelet
from tests.deploy.tools import CHART, helm_template, needs, of_kind, pods, render, run, serving
from tests.stack import eventually, free_ports

pytestmark = needs("helm")

EXAMPLES = sorted((CHART / "ci").glob("*.yaml"))
PRODUCTION = CHART / "ci/production-values.yaml"
DATABASE = {("factstream-database", "url"): "postgresql://factstream:secret@postgres/factstream\n"}
WITHOUT_VOLUME = {"queue", "trends", "deliver", "follow"}
CUSTOM = {
    kind.__name__: kind for kind in (ScaledObject, TriggerAuthentication, PrometheusRule, ServiceMonitor)
}

each_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    """An API server on loopback, with a namespace that holds pods to the restricted standard."""
    folder, (client, peer, port), token = tmp_path_factory.mktemp("api"), free_ports(3), secrets.token_hex()
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.private_key_pem.write_to_path(folder / "accounts.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    store, server = f"http://127.0.0.1:{client}", f"https://127.0.0.1:{port}"
    etcd = f"""etcd --listen-client-urls={store} --advertise-client-urls={store}
        --listen-peer-urls=http://127.0.0.1:{peer} --initial-advertise-peer-urls=http://127.0.0.1:{peer}
        --initial-cluster=default=http://127.0.0.1:{peer}"""
    api = f"""kube-apiserver --etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port}
        --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24
        --tls-cert-file=server.pem --tls-private-key-file=server.pem --token-auth-file=tokens
        --service-account-issuer={server} --service-account-key-file=accounts.pem
        --service-account-signing-key-file=accounts.pem"""
    login = f"--kubeconfig={os.devnull} --server={server} --token={token} --certificate-authority=ca.pem"

    def kubectl(*arguments, **options):
        return run("kubectl", *login.split(), "--cache-dir=cache", *arguments, cwd=folder, **options)

    def has_namespace():
        assert started.poll() is None, (folder / "api.log").read_text()
        try:
            return kubectl("create", "namespace", "moderation")
        except AssertionError:
            return False

    with (
        serving(folder / "etcd.log", *etcd.split(), cwd=folder),
        serving(folder / "api.log", *api.split(), cwd=folder) as started,
    ):
        eventually(has_namespace)
        kubectl("label", "namespace", "moderation", "pod-security.kubernetes.io/warn=restricted")
        yield kubectl


def apply(kubectl, objects, **options):
    built_in = yaml.safe_dump_all(each for (kind, _), each in objects.items() if kind not in CUSTOM)
    return kubectl(
        "apply", "--server-side", "--warnings-as-errors", "--filename=-", stdin=built_in, **options
    )


@needs("etcd", "kube-apiserver", "kubectl")
class TestOnAnApiServer:
    @each_example
    def test_each_example_installs_as_restricted_pods_whatever_the_length_of_its_name(self, kubectl, example):
        apply(kubectl, render(example, release=example.stem.ljust(53, "x")))

    def test_an_upgrade_changes_nothing_that_is_immutable(self, kubectl):
        apply(kubectl, render())
        for values in ({"prepare": {"resources": {"requests": {"cpu": 2}}}}, {"triton": {"gpus": 1}}):
            apply(kubectl, render(values=values))
        same_disks = {"volume": {"storageClass": ""}}
        apply(kubectl, render(PRODUCTION, values=same_disks))
        jobs = kubectl(
            "get", "jobs", "--namespace=moderation", "--selector=app.kubernetes.io/instance=factstream"
        )
        assert jobs.count("factstream-prepare-") == 4

    def test_the_server_would_refuse_a_pod_that_is_not_restricted(self, kubectl):
        objects = render(release="loose")
        del pods(objects)["screen"]["spec"]["securityContext"]
        assert "PodSecurity" in apply(kubectl, objects, ok=False)


@pytest.mark.parametrize("example", [PRODUCTION, CHART / "ci/gpu-offline-values.yaml"], ids=lambda p: p.stem)
def test_custom_resources_fit_their_schemas_and_have_no_unknown_field(example):
    custom = of_kind(render(example), *CUSTOM)
    assert len(custom) >= 4
    for each in custom:
        known = CUSTOM[each["kind"]].model_validate(each)
        assert known.model_dump(mode="json", by_alias=True, exclude_unset=True) == each


@each_example
def test_each_pod_accepts_its_settings_and_keda_connects_as_the_workers_do(example, tmp_path):
    authority, objects = trustme.CA(), render(example)
    identity = authority.issue_cert("client").private_key_and_cert_chain_pem.bytes().decode()
    stored = defaultdict(
        lambda: "a" * 32, {("factstream-tls", key): identity for key in ("tls.crt", "tls.key")}
    )
    stored |= {
        (name, "ca.crt"): authority.cert_pem.bytes().decode() for name in ("kafka-ca", "factstream-tls")
    }
    stored |= DATABASE
    stored["factstream", "webhook-url"] = "https://review.example.org/hook"
    kubelet, settings = Kubelet(objects, tmp_path, stored, {}), {}
    for part, pod in pods(objects).items():
        assert pod["spec"]["enableServiceLinks"] is False
        with patch.dict(os.environ, kubelet.container(part).variables, clear=True):
            settings[part] = load_settings()
    assert settings["triton"].model_fields_set - {"require_gpu"} == {"home", "engine"}
    assert len({settings[part].home for part in settings.keys() - WITHOUT_VOLUME}) == 1

    cluster, given = open_cluster(settings["screen"]), settings["screen"]
    for scaled in of_kind(objects, "ScaledObject"):
        name, triggers = scaled["spec"]["scaleTargetRef"]["name"], scaled["spec"]["triggers"]
        trigger = triggers[-1]
        stage, asked = "verify" if name.endswith("verify") else "screen", trigger["metadata"]
        assert "replicas" not in objects["Deployment", name]["spec"]
        assert asked["consumerGroup"] == cluster.topics.group_of(stage)
        assert [each["metadata"]["topic"] for each in triggers] == cluster.topics.inputs_of(stage)
        assert (asked["tls"] == "enable") == given.kafka_uses_tls
        login = objects["TriggerAuthentication", trigger["authenticationRef"]["name"]]["spec"]
        parameters = {reference["parameter"] for references in login.values() for reference in references}
        assert parameters == ({"ca", "username", "password"} if given.kafka_user else {"ca", "cert", "key"})


def test_settings_reach_a_worker_as_they_were_written(tmp_path):
    written = {
        "max_calls_per_hour": 25_000_000,
        "captions": False,
        "posts_topic": None,
        "match_threshold": 0.25,
        "trusted_domains": ["who.int"],
        "mapping": {"id": "uri", "text": 'join(`" "`, [title, body])'},
        "judge": '$(HOME): "é" {{ x }}\n# no comment',
    }
    variables = (
        Kubelet(render(values={"settings": written}), tmp_path, DATABASE, {}).container("verify").variables
    )
    with patch.dict(os.environ, variables, clear=True):
        assert load_settings().model_dump(mode="json", include=set(written)) == written


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"settings": {"kafka_server": "a:1"}}, "kafka_server"),
        ({"settings": {"kafka_password": "in the clear"}}, "kafka_password"),
        ({"secrets": {"kafka_password": "in the clear"}}, "kafka_password"),
        ({"settings": {"database_url": "postgresql://h/d"}}, "database_url"),
        ({"secrets": {"database_url": None}}, "database_url"),
        ({"screen": {"replica": 2}}, "replica"),
        ({"queue": {"scaling": {"lag": 5}}}, "scaling"),
        ({"trends": {"scaling": {"lag": 5}}}, "scaling"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, named):
    assert named in helm_template(values=values, ok=False)


def test_each_setting_of_the_wrong_type_or_that_the_chart_cannot_honour_is_named():
    wrong = {
        "partitions": "lots",
        "image_hosts": "cdn.example.org",
        "kafka_servers": ["a:1"],
        "kafka_sasl_mechanism": "OAUTHBEARER",
        "kafka_tls": "false",
        "screen_metrics_port": 0,
        "triton_tls": True,
        "webhook_url": "https://h.example/hook",
    }
    error = helm_template(values={"settings": wrong}, ok=False)
    assert [name for name in wrong if name not in error] == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("searxng_url", "https://u:hunter2@h.example/"),
        ("claimreview_feeds", ["https://h.example/a", "https://h.example/b?page=1&api_key=hunter2"]),
    ],
)
def test_a_url_with_a_credential_is_refused_and_not_repeated(name, value):
    error = helm_template(values={"settings": {name: value}}, ok=False)
    assert f"secrets.{name}" in error
    assert "hunter2" not in error


@pytest.mark.parametrize("part", ["queue", "trends", "deliver"])
def test_a_worker_without_models_waits_for_no_job_or_volume_and_is_probed_on_its_own_port(part):
    objects = render()
    pod = pods(objects)[part]["spec"]
    (container,) = pod["containers"]
    assert container["args"] == ["worker", part]
    assert container["ports"][0]["containerPort"] == Settings.model_fields[f"{part}_metrics_port"].default
    assert "initContainers" not in pod
    assert pod["volumes"] == [{"name": "tmp", "emptyDir": {}}, {"name": "data", "emptyDir": {}}]
    assert ("PodDisruptionBudget", f"factstream-{part}") in objects


def test_no_setting_replaces_triton():
    changed = {
        "settings": {"judge": "other", "claimreview_feeds": ["https://h.example/@checks?keyword=flu"]},
        "secrets": {"endpoint_key": {"name": "a", "key": "b"}},
        "images": {"workers": {"tag": "next"}},
    }
    before, after = pods(render()), pods(render(values=changed))
    assert {part for part in before if before[part] == after[part]} == {"triton"}


def test_a_part_that_is_turned_off_is_not_missed_and_an_empty_kafka_tls_leaves_keda_on_tls():
    objects = render(PRODUCTION, values={"deliver": {"replicas": 0}, "settings": {"kafka_tls": None}})
    rules = str(of_kind(objects, "PrometheusRule"))
    assert set(re.findall(r'absent\(up[^)]*component="(\w+)', rules)) == {
        "triton",
        "screen",
        "verify",
        "queue",
        "trends",
    }
    assert {s["spec"]["triggers"][0]["metadata"]["tls"] for s in of_kind(objects, "ScaledObject")} == {
        "enable"
    }


def test_a_trends_worker_that_is_turned_off_is_not_missed():
    objects = render(PRODUCTION, values={"trends": {"replicas": 0}})
    assert 'component="trends"' not in str(of_kind(objects, "PrometheusRule"))


def test_every_pod_takes_an_account_labels_volumes_and_the_clusters_own_ids():
    for pod in pods(render(CHART / "ci/gpu-offline-values.yaml")).values():
        spec = pod["spec"]
        assert pod["metadata"]["labels"]["team"] == "trust-and-safety"
        assert spec["serviceAccountName"] == "factstream"
        assert spec["securityContext"].keys() == {"runAsNonRoot", "fsGroupChangePolicy", "seccompProfile"}
        assert spec["volumes"][-1]["name"] == spec["containers"][0]["volumeMounts"][-1]["name"] == "ca"


@pytest.mark.parametrize(
    ("values", "parts"), [([], []), ([CHART / "ci/gpu-offline-values.yaml"], ["triton"])]
)
def test_only_a_pod_that_is_given_a_gpu_requires_one(values, parts):
    required = {"name": "FACTSTREAM_REQUIRE_GPU", "value": "true"}
    variables = {part: pod["spec"]["containers"][0]["env"] for part, pod in pods(render(*values)).items()}
    assert [part for part in variables if required in variables[part]] == parts


def test_only_the_screen_and_the_toolbox_may_ask_triton():
    objects = render()
    (policy,) = (each["spec"] for each in of_kind(objects, "NetworkPolicy"))

    def chosen(peer):
        wanted = peer["podSelector"]["matchLabels"].items()
        return {part for part, pod in pods(objects).items() if wanted <= pod["metadata"]["labels"].items()}

    assert chosen(policy) == {"triton"}
    (asking,) = (rule for rule in policy["ingress"] if rule["ports"] != [{"port": 8002}])
    assert set().union(*map(chosen, asking["from"])) == {"screen", "toolbox"}
