"""A short run of the fault suite. `python -m benchmarks.faults` is the long one."""

from tests.deploy.tools import needs
from tests.faults.run import run_faults

ROUNDS = [
    [
        "screen worker killed",
        "verify worker frozen",
        "queue worker killed",
        "a post crashes the model",
        "endpoint answers 500",
        "output too large",
    ],
    [
        "screen worker frozen",
        "verify worker killed",
        "a broker killed",
        "model process killed",
        "the database killed",
    ],
]


@needs("postgres")
def test_no_post_is_lost_or_repeated_and_no_outage_makes_a_label_or_a_dead_letter(tmp_path):
    report = run_faults(tmp_path, ROUNDS, posts=400, brokers=1, partitions=3, seed=1)
    assert report["failures"] == {}
    assert report["posts"] > 400
    assert report["dead_letters"]["model_failed"] >= 1
    assert report["dead_letters"]["output_too_large"] >= 1
    assert report["labels"]["refuted"] > 0
    assert report["queue"] > 0
