import json

import pytest

from streams.app.evidence import open_evidence
from streams.settings import load_settings


@pytest.fixture
def evidence_store(home):
    return open_evidence(load_settings())


@pytest.fixture
def write(tmp_path):
    """Writes a file: text or bytes as they are, a list as JSON Lines."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
