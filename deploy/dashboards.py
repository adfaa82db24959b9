"""The Grafana dashboards. `make generated` writes them out."""

import json
import re
from typing import Any

from grafana_foundation_sdk.builders import common, dashboard, heatmap, prometheus, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import DataSourceRef
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, VariableRefresh
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

_SOURCE = DataSourceRef(type_val="prometheus", uid="${datasource}")

Panel = timeseries.Panel | heatmap.Panel


def _operations() -> dict[str, list[Panel]]:
    waits, batches = "factstream_post_to_label_seconds", "factstream_batch_size"
    posts = _rate("nv_inference_request_success")
    # A standby trends worker reports the same partition as the one that works.
    lag = _now("max", "factstream_consumer_lag", by="stage, partition")
    transactions = "factstream_database_transaction_seconds"
    return {
        "Throughput": [
            _lines("Labels a second", "cps", _rate("factstream_labels_total", by="stage")),
            _lines("Lag, in records", "short", f"sum by (stage) ({lag})"),
            _lines("Skipped records a second", "cps", _rate("factstream_skipped_total", by="kind")),
        ],
        "Firehose": [
            _lines("Followed records a second", "cps", _rate("factstream_firehose_records_total")),
            _lines("Firehose lag", "s", _now("max", "factstream_firehose_lag_seconds")),
            _lines("Gaps an hour", "short", _hourly("factstream_firehose_gaps_total")),
        ],
        "Latency": [
            _lines("Post to label, median", "s", _quantile(0.5, waits)),
            _lines("Post to label, 95th percentile", "s", _quantile(0.95, waits)),
            _lines("Time over a batch, 95th percentile", "s", _quantile(0.95, "factstream_stage_seconds")),
        ],
        "Workers": [
            _lines("Replicas that answer", "short", _now("sum", "up", by="component")),
            _lines(
                "Records in a batch",
                "short",
                f"{_rate(f'{batches}_sum', by='stage')} / {_rate(f'{batches}_count', by='stage')}",
            ),
            _lines("Oldest work under way", "s", _now("max", "factstream_stalled_seconds", by="component")),
        ],
        "Failures": [
            _lines("Dead letters a second", "cps", _rate("factstream_dead_letters_total", by="cause")),
            _lines("Waits for a service, a second", "cps", _rate("factstream_outages_total", by="service")),
            _lines(
                "Deliveries a second", "cps", _rate("factstream_deliveries_total", by="receiver, outcome")
            ),
        ],
        "The database": [
            _lines("Transactions a second", "cps", _rate(f"{transactions}_count", by="kind")),
            _lines("A transaction's time, 95th percentile", "s", _quantile(0.95, transactions, by="kind")),
            _lines(
                "Waits for the database, a second",
                "cps",
                _rate("factstream_outages_total", 'service="the database"', by="component"),
            ),
            _lines("Size of the database", "bytes", _now("max", "factstream_database_bytes")),
            _lines("Oldest unpublished change", "s", _now("max", "factstream_queue_unpublished_seconds")),
        ],
        "Triton": [
            _lines("Posts scored a second", "cps", _rate("nv_inference_request_success", by="instance")),
            _lines("Failed requests a second", "cps", _rate("nv_inference_request_failure", by="reason")),
            _lines(
                "Posts waiting", "short", _now("sum", "nv_inference_pending_request_count", by="instance")
            ),
            _lines("Posts in a batch", "short", f"{posts} / {_rate('nv_inference_exec_count')}"),
            _lines("A post's wait", "µs", f"{_rate('nv_inference_queue_duration_us')} / {posts}"),
            _lines(
                "A post's time in the model",
                "µs",
                f"{_rate('nv_inference_compute_infer_duration_us')} / {posts}",
            ),
        ],
    }


def _trust_and_safety() -> dict[str, list[Panel]]:
    labels, reasons = "factstream_labels_total", "factstream_label_reasons_total"
    scored = _rate(labels, 'stage="screen"', 'label=~"escalated|low_risk"')
    verdicts = _rate(labels, 'stage="verify"')
    escalated, why = _rate(labels, 'label="escalated"'), _rate(reasons, 'label="escalated"', by="reason")
    changed = _now("max", "factstream_evidence_changed_timestamp_seconds")
    return {
        "The screen": [
            _lines("Escalated, of the posts scored", "percentunit", f"{escalated} / {scored}"),
            _lines("Escalated, by reason", "percentunit", f"{why} / scalar({scored})"),
            _lines("Posts an hour", "short", _hourly(labels, 'stage="screen"', by="label")),
            _spread("The spread of risk (the top rows are narrower)", "factstream_risk"),
        ],
        "Verdicts": [
            _lines("Verdicts an hour", "short", _hourly(labels, 'stage="verify"', by="label")),
            _lines("Unverified an hour", "short", _hourly(reasons, 'label="unverified"', by="reason")),
            _lines(
                "Overturned by moderators, an hour",
                "short",
                _hourly("factstream_verdicts_overturned_total", by="verdict"),
            ),
        ],
        "The queue": [
            _lines("Posts that await review", "short", _now("max", "factstream_queue_items", by="label")),
            _lines("The oldest has waited", "s", _now("max", "factstream_queue_oldest_seconds")),
            _lines("Decisions an hour", "short", _hourly("factstream_decisions_total", by="decision")),
        ],
        "Claims": [
            _lines("Claims that await review", "short", _now("max", "factstream_queue_claims")),
            _lines(
                "Claims decided an hour",
                "short",
                _hourly("factstream_decisions_total", 'verdict="claim"', by="decision"),
            ),
            _lines(
                "Posts that inherit the last hour's decisions",
                "short",
                _now("max", "factstream_inheriting_posts"),
            ),
        ],
        "Trends": [
            _lines("Trends raised an hour", "short", _hourly("factstream_trends_raised_total", by="kind")),
            _lines("Held back by the daily cap", "short", _now("max", "factstream_trends_waiting")),
            _lines("Authors that a trend needs", "short", _now("max", "factstream_trend_threshold")),
            _lines("Clusters in the window", "short", _now("max", "factstream_trend_clusters", by="kind")),
            _lines("Sightings a second", "cps", _rate("factstream_sightings_total")),
        ],
        "Cost": [
            _lines("Model calls an hour", "short", _hourly("factstream_reasoner_calls_total", by="reasoner")),
            _lines("Tokens an hour", "short", _hourly("factstream_reasoner_tokens_total", by="direction")),
            _lines(
                "Verdicts reused from a copy",
                "percentunit",
                f"{_rate('factstream_verdicts_reused_total')} / {verdicts}",
            ),
        ],
        "Evidence": [
            _lines("Passages", "short", _now("max", "factstream_evidence_passages", by="kind")),
            _lines("Time since it changed", "s", f"time() - ({changed} > 0)"),
        ],
    }


def dashboards() -> dict[str, Any]:
    """By the name of its file."""
    return {
        "factstream-operations": _dashboard("operations", "6h", _operations()),
        "factstream-trust-and-safety": _dashboard("trust and safety", "2d", _trust_and_safety()),
    }


def _dashboard(title: str, span: str, rows: dict[str, list[Panel]]) -> Any:
    board = (
        dashboard.Dashboard(f"factstream: {title}")
        .uid(f"factstream-{title.replace(' ', '-')}")
        .tags(["factstream"])
        .time(f"now-{span}", "now")
        .refresh("1m")
        .tooltip(DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        .with_variable(
            dashboard.QueryVariable("job")
            .label("installation")
            .datasource(_SOURCE)
            .query("label_values(factstream_stuck, job)")
            .refresh(VariableRefresh.ON_DASHBOARD_LOAD)
        )
    )
    for name, panels in rows.items():
        board.with_row(dashboard.Row(name))
        for panel in panels:
            board.with_panel(panel.datasource(_SOURCE).height(8))
    built = json.loads(JSONEncoder().encode(board.build()))
    for number, each in enumerate(built["panels"], 1):
        each["id"] = number
    return built


def _lines(title: str, unit: str, expression: str) -> Panel:
    """A line for each value of the labels that the expression is grouped by."""
    grouped = re.search(r" by \((?:le, )?(.*?)\)", expression)
    legend = " ".join("{{" + label + "}}" for label in grouped[1].split(", ")) if grouped else title
    panel = timeseries.Panel().title(title).unit(unit).min(0).span(8)
    panel.legend(common.VizLegendOptions().show_legend(bool(grouped)))
    return panel.with_target(_query(expression).legend_format(legend))


def _spread(title: str, histogram: str) -> Panel:
    query = _query(_rate(f"{histogram}_bucket", by="le")).format(PromQueryFormat.HEATMAP)
    colours = heatmap.HeatmapColorOptions().scheme("Oranges").exponent(0.5).steps(64)
    panel = heatmap.Panel().title(title).span(24).calculate(False).color(colours).max_data_points(100)
    return panel.with_target(query.legend_format("{{le}}"))


def _query(expression: str) -> prometheus.Dataquery:
    # The step is at least the chart's scrape interval, so that a rate always spans several scrapes.
    return prometheus.Dataquery().ref_id("A").expr(expression).range().interval("30s")


def _now(aggregate: str, metric: str, by: str = "") -> str:
    return f'{aggregate}{by and f" by ({by}) "}({metric}{{job="$job"}})'


def _rate(metric: str, *matchers: str, by: str = "") -> str:
    selector = ", ".join(['job="$job"', *matchers])
    return f"sum{by and f' by ({by}) '}(rate({metric}{{{selector}}}[$__rate_interval]))"


def _hourly(metric: str, *matchers: str, by: str = "") -> str:
    return f"3600 * {_rate(metric, *matchers, by=by)}"


def _quantile(share: float, histogram: str, by: str = "stage") -> str:
    return f"histogram_quantile({share}, {_rate(f'{histogram}_bucket', by=f'le, {by}')})"
