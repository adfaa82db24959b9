from tests.audit.events import checked, screened
from tests.faults.tally import final_labels


def test_a_record_that_is_sent_late_with_an_older_timestamp_is_not_the_newest():
    newest, late = screened("post", 2, "low_risk"), screened("post", 1, "low_risk")
    late = late.model_copy(update={"source": late.source.model_copy(update={"offset": 3})})
    assert final_labels([newest, late, checked(newest, 4, "unverified")]) == {"post": "unverified"}
