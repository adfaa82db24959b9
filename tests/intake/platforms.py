"""Made-up records in the platforms' shapes."""

import json

DID = "did:plc:keeper"
URI = f"at://{DID}/app.bsky.feed.post/3k"


def commit(record=None, operation="create", collection="app.bsky.feed.post", version=1):
    change = {"rev": "3r", "operation": operation, "collection": collection, "rkey": "3k"}
    if record is not None:
        change |= {
            "record": {"$type": collection, "createdAt": "the client's whim"} | record,
            "cid": "bafyrecord",
        }
    if version == 1:
        return {"did": DID, "time_us": 1801364645000000, "kind": "commit", "commit": change}
    return message("commit", **change)


def message(kind, **fields):
    payload = {"$type": f"network.bsky.jetstream.subscribeEvents#{kind}", "seq": 7, "did": DID}
    return {"$type": "message", "payload": payload | {"time": "2027-01-31T03:04:05.000000Z"} | fields}


def blob(cid):
    return {"$type": "blob", "ref": {"$link": cid}, "mimeType": "image/jpeg", "size": 9}


def status(content="<p>The lighthouse is for sale.</p>", **fields):
    usual = {"id": "41", "created_at": "2027-01-31T03:04:05.000Z", "visibility": "public", "spoiler_text": ""}
    return (
        usual | {"content": content, "account": {"id": "9"}, "media_attachments": [], "reblog": None} | fields
    )


def event(name, payload):
    return {
        "stream": ["public"],
        "event": name,
        "payload": payload if isinstance(payload, str) else json.dumps(payload),
    }
