"""The chart's pods as processes, with no model hub, under load, and scraped by a real Prometheus."""

import asyncio
import json
import os
import re
import sys
import uuid
from contextlib import ExitStack
from types import SimpleNamespace
from unittest.mock import patch

import httpx
import psutil
import pytest
import yaml
from pytest_httpserver import HTTPServer

from streams.app.kafka import open_cluster
from streams.core.post import Content
from streams.fndclip.triton import TritonModel
from streams.local.triton import triton_service
from streams.settings import load_settings
from tests.deploy.kubelet import Kubelet
from tests.deploy.tools import ROOT, needs, of_kind, render, run, serving, triton_options
from tests.firehose.servers import JetstreamServer
from tests.stack import eventually, free_ports

pytestmark = [
    needs("helm", "prometheus"),
    pytest.mark.skipif(sys.platform != "linux", reason="Triton needs Linux"),
]

STAGES = ("screen", "verify", "queue", "trends", "deliver")
WORKERS = (*STAGES, "follow")
JOB = "moderation/factstream"
REVIEW = {
    "@type": "ClaimReview",
    "url": "https://checks.example.org/garlic",
    "claimReviewed": "Eating garlic cures the flu.",
    "reviewRating": {"alternateName": "False"},
}


@pytest.fixture(scope="module")
def release(servers, postgresql_server, tmp_path_factory):
    folder, (grpc, own, *others) = tmp_path_factory.mktemp("release"), free_ports(9)
    ports = dict(zip((*WORKERS, "triton"), others, strict=True))
    with ExitStack() as stack:
        web = stack.enter_context(HTTPServer("127.0.0.1"))
        web.expect_request("/feed").respond_with_json([REVIEW])
        web.expect_request("/hook").respond_with_data("")
        settings = {
            "kafka_servers": servers[1]["FACTSTREAM_KAFKA_SERVERS"],
            "topic_prefix": uuid.uuid4().hex,
            "partitions": 2,
            "claimreview_feeds": [web.url_for("/feed")],
            "max_calls_per_hour": 1,
            "firehose_silence_seconds": 3600,
        } | {f"{name}_metrics_port": ports[name] for name in WORKERS}
        values = {
            "settings": settings,
            "secrets": {f"webhook_{key}": {"name": "ours", "key": key} for key in ("url", "secret")},
            "follow": {"url": stack.enter_context(JetstreamServer(2)).url},
            "offline": True,
            "monitoring": {"enabled": True, "dashboards": True},
        }
        objects, triton_url = render(values=values), f"127.0.0.1:{grpc}"
        assert objects["Service", "factstream-triton"]["spec"]["ports"][0]["port"] == 8001
        addresses = {"factstream-triton.moderation.svc:8001": triton_url}
        stored = {("ours", "url"): web.url_for("/hook"), ("ours", "secret"): f"whsec_{'a' * 32}\n"}
        stored["factstream-database", "url"] = postgresql_server.new_database()
        kubelet = Kubelet(objects, folder, stored, addresses)

        def start(name, container):
            options = {"env": container.variables, "cwd": container.folder}
            return stack.enter_context(serving(folder / f"{name}.log", *container.command, **options))

        waiting = start("waiting", kubelet.container("screen", "initContainers"))
        eventually(lambda: "waiting" in (folder / "waiting.log").read_text())
        jobs = {name: start(name, kubelet.container(name)) for name in ("prepare", "evidenceSync")}
        for name, job in jobs.items():
            assert job.wait() == 0, (folder / f"{name}.log").read_text()
        assert start("triton-waiting", kubelet.container("triton", "initContainers")).wait(30) == 0
        triton = _triton(kubelet.container("triton"), grpc, ports["triton"], folder / "triton.log")
        triton.start()
        stack.callback(triton.stop)
        stack.callback(triton.process.kill)  # With its model dead, it would wait out a timeout.
        workers = {name: start(name, kubelet.container(name)) for name in WORKERS}
        (folder / "prometheus.yml").write_text(_prometheus_config(objects, ports))
        command = [
            "prometheus",
            f"--web.listen-address=127.0.0.1:{own}",
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=series",
        ]
        stack.enter_context(serving(folder / "prometheus.log", *command, cwd=folder))
        client = stack.enter_context(httpx.Client(trust_env=False, timeout=30))

        def query(expression):
            answer = client.get(f"http://127.0.0.1:{own}/api/v1/query", params={"query": expression})
            return answer.raise_for_status().json()["data"]["result"]

        def all_are_scraped():
            for name, worker in workers.items():
                assert worker.poll() is None, (folder / f"{name}.log").read_text()
            try:
                return len(query("up == 1")) == len(ports)
            except httpx.HTTPError:
                return False

        eventually(all_are_scraped)
        assert waiting.wait(30) == 0
        yield SimpleNamespace(
            objects=objects, kubelet=kubelet, query=query, client=client, triton=triton, triton_url=triton_url
        )


def _triton(container, port, metrics_port, log):
    service = triton_service(port, metrics_port, log, lambda: None, triton_options(container.spec["args"]))
    service.environment = container.variables | dict(service.environment)
    return service


def _prometheus_config(objects, ports):
    """What the Prometheus Operator makes of the ServiceMonitor, with its own labels on each target."""
    ((endpoint,),) = (each["spec"]["endpoints"] for each in of_kind(objects, "ServiceMonitor"))
    component = "__meta_kubernetes_pod_label_app_kubernetes_io_component"
    job = {
        "job_name": "serviceMonitor",
        "honor_labels": endpoint["honorLabels"],
        "static_configs": [
            {"targets": [f"127.0.0.1:{port}"], "labels": {component: name, "service": "factstream-metrics"}}
            for name, port in ports.items()
        ],
        "relabel_configs": [
            {re.sub("([A-Z])", r"_\1", key).lower(): value for key, value in step.items()}
            for step in endpoint["relabelings"]
        ],
    }
    return yaml.safe_dump({"global": {"scrape_interval": "1s"}, "scrape_configs": [job]})


@pytest.fixture(scope="module")
def loaded(release):
    """Posts go through twice, so that every series that the first round makes is seen to rise."""
    toolbox = release.kubelet.container("toolbox")
    posts = [json.loads(line) for line in (ROOT / "examples/posts.jsonl").read_text().splitlines()]
    posts = [post for post in posts if "images" not in post]
    with patch.dict(os.environ, toolbox.variables, clear=True):
        cluster = open_cluster(load_settings())

    async def send(records):
        async with cluster.producer() as producer:
            for record in records:
                await producer.send_and_wait(cluster.topics.posts, record)

    eventually(lambda: len(release.query("count by (stage) (factstream_consumer_lag)")) == len(STAGES))
    eventually(lambda: release.query("factstream_trend_clusters"))
    for turn in (1, 2):
        records = [json.dumps(post | {"id": f"{post['id']}-{turn}"}).encode() for post in posts]
        asyncio.run(send([*records, b"{"]))
        done = f'sum(factstream_labels_total{{stage="verify"}}) >= {2 * turn}'
        done += f' and sum(factstream_deliveries_total{{outcome="accepted"}}) >= {turn}'
        eventually(lambda done=done: release.query(done))
    return release


def panels(objects):
    for board in objects["ConfigMap", "factstream-dashboards"]["data"].values():
        for panel in json.loads(board)["panels"]:
            for target in panel.get("targets", []):
                expression = target["expr"].replace("$job", JOB).replace("$__rate_interval", "10m")
                yield panel["title"], expression, target["legendFormat"]


def alerts(objects):
    (rules,) = of_kind(objects, "PrometheusRule")
    return {rule["alert"]: rule["expr"] for group in rules["spec"]["groups"] for rule in group["rules"]}


def unreal(query, expression):
    """The selectors that match no series. Every one must name the job, or other installations would count."""
    selector = r"\w+\{[^}]*\}"
    assert not re.search(r"\b(factstream_|nv_|up\b)", re.sub(selector, "", expression)), expression
    selectors = re.findall(selector, expression)
    assert selectors
    assert all(f'job="{JOB}"' in each for each in selectors)
    return [each for each in selectors if not query(each)]


def test_each_worker_answers_the_probes_that_the_chart_gives_it(loaded):
    for name in WORKERS:
        spec = loaded.kubelet.container(name).spec
        ports = {port["name"]: port["containerPort"] for port in spec["ports"]}
        for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
            asked = spec[probe]["httpGet"]
            assert loaded.client.get(f"http://127.0.0.1:{ports[asked['port']]}{asked['path']}").text == "ok\n"


def test_every_panel_shows_real_series(loaded):
    shown = list(panels(loaded.objects))
    assert len(shown) > 30
    for title, expression, legend in shown:
        assert not unreal(loaded.query, expression), title
        lines = loaded.query(expression)
        assert any(line["value"][1] != "NaN" for line in lines), title
        assert all(set(re.findall(r"\{\{(\w+)", legend)) <= line["metric"].keys() for line in lines), title
    (dead,) = (expression for title, expression, _ in shown if title.startswith("Dead letters"))
    assert [line["metric"] for line in loaded.query(f"{dead} > 0")] == [{"cause": "not_json"}]


def test_every_alert_reads_real_series_and_only_the_spent_budget_is_seen(loaded):
    rules = alerts(loaded.objects)
    for name, expression in rules.items():
        assert not unreal(loaded.query, expression), name
    assert {name for name, rule in rules.items() if loaded.query(rule)} == {"FactstreamBudgetSpent"}


def test_a_misspelt_metric_or_label_would_be_found(loaded):
    for selector in (f'factstream_label_total{{job="{JOB}"}}', f'up{{job="{JOB}", component="screens"}}'):
        assert unreal(loaded.query, f"sum({selector})") == [selector]


async def test_tritons_probe_goes_ahead_of_a_backlog(release):
    async with TritonModel(release.triton_url) as triton:
        backlog = [asyncio.create_task(triton([Content(text=f"post {number}")])) for number in range(256)]
        await asyncio.wait(backlog, return_when=asyncio.FIRST_COMPLETED)
        await triton.probe()
        waiting = sum(not post.done() for post in backlog)
        await asyncio.gather(*backlog)
    assert waiting > 32, "it was in the last batch"


def test_tritons_probe_fails_once_its_python_backend_is_dead(loaded):
    container = loaded.kubelet.container("triton")
    command = container.spec["livenessProbe"]["exec"]["command"]
    variables = container.variables | {"FACTSTREAM_TRITON_URL": loaded.triton_url}
    run(*command, env=variables)
    for model in psutil.Process(loaded.triton.process.pid).children():
        model.kill()
    assert "Triton is not available" in run(*command, env=variables, ok=False)
