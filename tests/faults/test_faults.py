"""A short run of the fault suite. `python -m benchmarks.faults` is the long one."""

from tests.deploy.tools import needs
from tests.faults.run import run_faults

ROUNDS = [
    [
        "screen worker killed",
        "verify worker frozen",
        "queue worker killed",
        "endpoint answers 500",
        "output too large",
        "image host answers 503",
        "webhook answers 404",
        "the last 50 records come again",
    ],
    [
        "screen worker frozen",
        "verify worker killed",
        "a broker killed",
        "a post crashes the model",
        "the database killed",
        "deliver worker killed",
        "ozone answers too late",
        "the webhook knows no such post",
        "the last 500 records come again",
    ],
]


@needs("postgres")
def test_no_post_is_lost_or_repeated_and_each_ends_as_with_no_faults(tmp_path):
    report = run_faults(tmp_path, ROUNDS, posts=400, brokers=1, partitions=3, seed=1)
    assert report["failures"] == {}
    assert report["records"] > 600
    assert report["dead_letters"]["model_failed"] >= 1
    assert report["dead_letters"]["output_too_large"] >= 1
    assert report["final_labels"]["refuted"] > 0
    assert report["later_checks"]["image_retry"] > 0
    assert min(report["held_by_receivers"].values()) > 0
