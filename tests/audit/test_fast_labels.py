import json
from types import SimpleNamespace

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from streams.audit.fast_labels import read_label_fast
from streams.audit.replay import as_csv
from streams.core.failures import BadRecord
from streams.kafka.records import read_label
from tests.audit.events import checked, screened

EVENT = checked(screened("p"), 1).model_dump_json()
TIMES = ["2027-01-02T03:04:05", "2027-02-31T00:00:00Z", "9999-12-31T23:00:00Z", "2027-01-02T03:04:05.5+02:00"]
ODD = [None, True, 1, 2, 0.5, "", "1", "refuted", "\ud800", [], {}, [{}], *TIMES]


def record(value):
    return SimpleNamespace(value=value.encode(), topic="labels", partition=0, offset=0)


def test_an_event_as_the_workers_write_it_takes_the_quick_way():
    assert isinstance(read_label_fast(record(EVENT)), msgspec.Struct)


@settings(max_examples=500)
@given(st.data())
def test_the_quick_way_judges_a_damaged_event_as_pydantic_does(data):
    event = json.loads(EVENT)
    part = data.draw(
        st.sampled_from([event, event["source"], event["verdict"], event["verdict"]["steps"][0]])
    )
    key = data.draw(st.sampled_from([*part, "unknown"]))
    part[key] = data.draw(st.sampled_from(ODD))
    damaged = record(json.dumps(event))
    quick, thorough = read_label_fast(damaged), read_label(damaged)
    if isinstance(thorough, BadRecord):
        assert str(quick) == str(thorough)
    else:
        assert as_csv([(quick, b"")]) == as_csv([(thorough, b"")])
