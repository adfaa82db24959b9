"""Alerts, Compose and the generated files."""

import json
import os
import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement

from deploy.generate import generated
from streams.settings import Settings
from tests.deploy.tools import CHART, DEPLOY, ROOT, instructions, needs, run

PROMETHEUS = DEPLOY / "prometheus"
ALERT_TESTS = sorted(PROMETHEUS.glob("*.test.yaml"))
PASSWORDS = {"GRAFANA_PASSWORD": "chosen", "POSTGRES_PASSWORD": "chosen"}
COMPOSE = (
    "docker-compose",
    "--file",
    DEPLOY / "compose.yaml",
    "--env-file",
    os.devnull,
    "--profile=commands",
    "--profile=follow",
)


def test_generated_files_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text("utf-8") != text]
    assert not stale, "run `make generated`"


def test_the_chart_is_for_this_version():
    version = re.search(r'^version = "(.*)"', (ROOT / "pyproject.toml").read_text(), re.MULTILINE)[1]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == version


def test_both_images_get_the_same_versions_and_the_package_allows_them():
    lines = re.findall(r"^[^#\n].*", (DEPLOY / "constraints.txt").read_text(), re.MULTILINE)
    assert all(re.fullmatch(r"[\w-]+==[\d.]+", line) for line in lines)
    pins = dict(line.split("==") for line in lines)
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    pinned = [each for each in map(Requirement, declared) if each.name in pins]
    assert {"onnxruntime", "torch"} <= {each.name for each in pinned}
    assert [each.name for each in pinned if pins[each.name] not in each.specifier] == []
    for image in ("workers", "triton"):
        assert "--constraints /source/deploy/constraints.txt" in " ".join(instructions(image, "RUN"))


@needs("promtool")
def test_alerts_fire_when_they_should_and_not_otherwise():
    run("promtool", "check", "config", PROMETHEUS / "prometheus.yml")
    run("promtool", "test", "rules", *ALERT_TESTS)


def test_each_alert_has_a_case_that_fires_and_a_runbook_entry():
    groups = yaml.safe_load((PROMETHEUS / "alerts.yaml").read_text())["groups"]
    links = {rule["alert"]: rule["annotations"]["runbook"] for group in groups for rule in group["rules"]}
    tests = [test for file in ALERT_TESTS for test in yaml.safe_load(file.read_text())["tests"]]
    fired = {case["alertname"] for test in tests for case in test["alert_rule_test"] if "exp_alerts" in case}
    entries = re.findall(r"^### (\w+)", (ROOT / "docs/runbook.md").read_text(), re.MULTILINE)
    assert fired == links.keys()
    assert links == {entry: f"docs/runbook.md#{entry.lower()}" for entry in entries}


@needs("docker-compose")
@pytest.mark.parametrize("name", PASSWORDS)
def test_compose_has_no_default_password(name):
    others = {other: value for other, value in PASSWORDS.items() if other != name}
    assert name in run(*COMPOSE, "config", env={"PATH": os.environ["PATH"]} | others, ok=False)


@needs("docker-compose")
def test_compose_keeps_ports_on_loopback_and_prometheus_finds_each_part():
    config = run(*COMPOSE, "config", "--format=json", env=os.environ | PASSWORDS)
    services = json.loads(config)["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    mounts = [mount for each in services.values() for mount in each["volumes"] if mount["type"] == "bind"]
    assert all((DEPLOY / mount["source"]).is_dir() for mount in mounts)

    (job,) = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())["scrape_configs"]
    scraped = {found["names"][0]: found["port"] for found in job["dns_sd_configs"]}
    ports = {name: Settings.model_fields.get(f"{name}_metrics_port") for name in services}
    assert scraped == {name: setting.default for name, setting in ports.items() if setting}
    assert {f"{name}_metrics_port" for name in scraped} == {
        name for name in Settings.model_fields if name.endswith("_metrics_port")
    }
    for variable in services["screen"]["environment"]:
        assert variable.removeprefix("FACTSTREAM_").lower() in Settings.model_fields
    assert Settings(database_url=services["queue"]["environment"]["FACTSTREAM_DATABASE_URL"]).database_url
