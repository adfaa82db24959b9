import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.app.posts import chosen_format
from streams.core.failures import BadRecord, Refusal
from streams.core.post import AccountDeletion, LabelledPost, Limits, Post, Skipped
from streams.intake.format import SENT
from streams.intake.mapping import mapped_format
from streams.intake.posts import FORMATS, parse_post, read_posts
from streams.settings import load_settings
from tests.intake.platforms import DID, URI, blob, commit, event, message, status

WHEN = "2027-01-31T03:04:05Z"
CDN = f"https://cdn.bsky.app/img/feed_fullsize/plain/{DID}"
PICTURES = {"images": [{"image": blob("one"), "alt": ""}, {"image": {"cid": "two"}}]}
CARD = {"external": {"uri": "https://example.org/a", "title": "Ferry sinks", "thumb": blob("card")}}
MAPPING = {
    "id": "data.postId",
    "text": "join(' ', data.lines)",
    "images": "data.media[?kind == 'photo'].src",
    "op": "type == 'removed' && 'delete' || 'create'",
    "visibility": "data.audience",
    "skip": "type == 'reaction'",
}


def read(shape, record):
    return parse_post(
        json.dumps(record).encode(), Limits(), FORMATS[shape] if isinstance(shape, str) else shape
    )


@pytest.mark.parametrize("version", [1, 2])
def test_a_bluesky_post_is_created_edited_and_deleted_under_its_uri(version):
    for op in "create", "update":
        assert read("jetstream", commit({"text": "Hei", "langs": ["fi", "en"]}, op, version=version)) == Post(
            id=URI,
            author=DID,
            url=f"https://bsky.app/profile/{DID}/post/3k",
            text="Hei",
            lang="fi",
            op=op,
            created_at=WHEN,
            revision="bafyrecord",
        )
    assert read("jetstream", commit(None, "delete", version=version)) == Post(id=URI, author=DID, op="delete")


@pytest.mark.parametrize(
    ("embed", "images"),
    [
        (PICTURES, (f"{CDN}/one@jpeg", f"{CDN}/two@jpeg")),
        ({"media": PICTURES, "record": {"record": {"uri": URI}}}, (f"{CDN}/one@jpeg", f"{CDN}/two@jpeg")),
        ({"items": [{"image": blob("one")}]}, (f"{CDN}/one@jpeg",)),
        (CARD, (f"{CDN}/card@jpeg",)),
        ({"video": blob("film")}, (f"https://video.bsky.app/watch/{DID}/film/thumbnail.jpg",)),
        ({"record": {"uri": URI}}, ()),
        ({"images": [{"image": blob("../x?y")}]}, (f"{CDN}/..%2Fx%3Fy@jpeg",)),
    ],
)
def test_a_bluesky_post_has_the_images_that_it_shows(embed, images):
    post = read("jetstream", commit({"text": "Look", "embed": embed}))
    assert (post.text, post.images) == ("Look", images)


DESCRIBED = [{"image": blob("one"), "alt": "A pier "}, {"alt": ""}, {"alt": "A ferry"}]


@pytest.mark.parametrize("with_quote", [False, True])
@pytest.mark.parametrize(
    ("embed", "attached"),
    [
        ({"images": DESCRIBED}, "A pier\n\nA ferry"),
        ({"items": DESCRIBED}, "A pier\n\nA ferry"),
        ({"video": blob("film"), "alt": "A storm"}, "A storm"),
        (CARD, "Ferry sinks"),
        (PICTURES, ""),
    ],
)
def test_a_bluesky_post_has_its_alt_texts_and_its_cards_title(embed, attached, with_quote):
    embed = {"media": embed, "record": {"record": {"uri": URI}}} if with_quote else embed
    post = read("jetstream", commit({"text": "Look", "embed": embed}))
    assert (post.text, post.attached_text) == ("Look", attached)


def test_a_status_and_its_boost_have_its_descriptions_and_its_cards_title():
    media = [{"type": "unknown", "description": "A pier"}, {"description": None}, {"description": "A ferry"}]
    original = status("<p>Look</p>", media_attachments=media, card={"title": "Ferry sinks"})
    for record in original, status("", reblog=original):
        post = read("mastodon", record)
        assert (post.text, post.attached_text) == ("Look", "A pier\n\nA ferry\n\nFerry sinks")


def test_a_title_that_is_in_the_text_is_not_attached_too():
    assert read("jetstream", commit({"text": "", "embed": CARD})).attached_text == ""
    assert read("mastodon", status("", card={"title": "Ferry sinks"})).attached_text == ""


def test_attached_text_alone_is_a_post_and_may_be_a_list():
    expected = Post(id="1", attached_text="A pier\n\nA ferry")
    assert read("native", {"id": 1, "Attached Text": "A pier\n\nA ferry"}) == expected
    mapped = mapped_format({"attached_text": "media[].alt"})
    assert read(mapped, {"id": 1, "media": DESCRIBED}) == expected


def test_a_shortened_link_is_made_whole_and_linked_words_stay():
    text, link = "🚢 Färja: example.org/fer... it sank", "https://example.org/ferries/it sank"
    facets = [
        {
            "index": {"byteStart": (at := text.encode().index(shown)), "byteEnd": at + len(shown)},
            "features": [{"uri": link}],
        }
        for shown in (b"it sank", b"example.org/fer...")
    ]
    assert read("jetstream", commit({"text": text, "facets": facets})).text == f"🚢 Färja: {link} it sank"


def test_a_post_that_is_only_a_link_says_what_its_card_says():
    assert read("jetstream", commit({"text": "", "embed": CARD})).text == "Ferry sinks"
    card = {"title": "Ferry sinks", "image": "https://example.org/a.jpg"}
    post = read("mastodon", status("<p>https://example.org/a</p>", card=card))
    assert (post.text, post.images) == ("Ferry sinks\n\nhttps://example.org/a", (card["image"],))


@pytest.mark.parametrize(
    ("shape", "record", "kind"),
    [
        ("jetstream", commit({}, collection="app.bsky.feed.like"), "like"),
        ("jetstream", commit(None, "delete", "app.bsky.feed.repost", version=2), "repost"),
        ("jetstream", commit({"text": "hi"}, collection="org.example.note"), "other"),
        ("jetstream", {"did": DID, "time_us": 1, "kind": "identity", "identity": {}}, "account"),
        ("jetstream", message("account", account={"active": False}), "account"),
        ("jetstream", message("info", name="OutdatedCursor"), "other"),
        ("mastodon", event("notification", {"type": "mention", "status": status()}), "other"),
        ("mastodon", event("announcement.delete", "41"), "other"),
        ("mastodon", {"event": "filters_changed"}, "other"),
    ],
)
def test_what_is_not_a_post_is_skipped(shape, record, kind):
    assert read(shape, record) == Skipped(kind)


def test_only_a_deleted_account_deletes_its_posts():
    def account(**fields):
        return [{"did": DID, "kind": "account", "account": fields}, message("account", account=fields)]

    deletion = AccountDeletion("account", DID)
    assert [read("jetstream", each) for each in account(active=False, status="deleted")] == [deletion] * 2
    for state in "deactivated", "suspended", "takendown":
        assert [read("jetstream", each) for each in account(active=False, status=state)] == [
            Skipped("account")
        ] * 2
    assert read("native", {"Op": "Delete_Account", "author": DID}) == deletion
    assert "needs an author" in str(read("native", {"id": "p", "op": "delete_account"}))


@pytest.mark.parametrize(
    ("given", "author", "url"),
    [
        ({"author": 7.0, "url": " https://example.org/p "}, "7", "https://example.org/p"),
        ({"author": {"id": "u7", "name": "Ann"}, "url": "javascript:alert(1)"}, "u7", None),
        ({"author": ["Ann", "Bob"], "url": {"href": "x"}}, None, None),
    ],
)
def test_no_post_is_refused_for_its_author_or_its_link(given, author, url):
    post = read("native", {"id": "p", "text": "Hei"} | given)
    assert (post.author, post.url) == (author, url)


def test_a_status_reads_as_it_is_shown():
    content = (
        '<p class="quote-inline">RE: <a href="https://example.org/1">there</a></p>'
        '<p>Fish &amp; chips &lt;b&gt;<br />cost <a href="/t">#<span>less</span></a></p>'
        "<ul><li>one</li><li>two</li></ul>"
        '<p><a><span class="invisible">https://</span><span>example.org/fi</span>'
        '<span class="invisible">sh</span></a></p>'
    )
    media = [
        {"type": "image", "url": "https://example.org/1.png", "preview_url": "https://example.org/small.png"},
        {"type": "video", "url": "https://example.org/2.mp4", "preview_url": "https://example.org/2.png"},
        {"type": "audio", "url": "https://example.org/3.mp3", "preview_url": None},
    ]
    more = {
        "quote": {"quoted_status": status()},
        "poll": {"options": [{"title": "Yes"}]},
        "language": "en",
        "url": "https://example.org/@keeper/41",
    }
    assert read("mastodon", status(content, spoiler_text="Food <3", media_attachments=media, **more)) == Post(
        id="41",
        author="9",
        url="https://example.org/@keeper/41",
        text="Food <3\n\nFish & chips <b>\ncost #less\n\none\ntwo\n\nhttps://example.org/fish\n\nYes",
        images=("https://example.org/1.png", "https://example.org/2.png"),
        created_at=WHEN,
        lang="en",
    )


@pytest.mark.parametrize("broken", ["<a ", '<a b=">"', "<![x", "<!--"])
def test_broken_html_stays_text(broken):
    assert read("mastodon", status(broken * 5000)).text == (broken * 5000).strip()


def test_a_status_is_created_edited_and_deleted_under_its_id():
    records = [
        event("update", status()),
        {"event": "update", "data": status()},
        event("status.update", status()),
        status(edited_at=WHEN),
        event("delete", "41"),
    ]
    posts = [read("mastodon", record) for record in records]
    assert [post.op for post in posts] == ["create", "create", "update", "update", "delete"]
    assert {post.id for post in posts} == {"41"}


def test_a_boost_is_a_post_of_its_own():
    boost = read("mastodon", status("", id="42", reblog=status(edited_at=WHEN)))
    assert (boost.id, boost.op, boost.text) == ("42", "create", "The lighthouse is for sale.")


@pytest.mark.parametrize("visibility", ["public", "unlisted", "private", "direct", "local", None])
def test_a_status_is_public_only_if_it_and_what_it_boosts_are(visibility):
    alone = status(visibility=visibility)
    records = [alone, status("", reblog=alone), status("", reblog=status(), visibility=visibility)]
    expected = "public" if visibility in ("public", "unlisted") else "private"
    assert [read("mastodon", record).visibility for record in records] == [expected] * 3


def test_a_platforms_post_with_nothing_to_read_is_still_a_post():
    assert read("mastodon", status("")) == Post(id="41", author="9", created_at=WHEN)
    assert read("jetstream", commit({"text": "", "embed": {"record": {"uri": URI}}})).id == URI


@pytest.mark.parametrize(
    ("right", "record"),
    [
        ("jetstream", commit({"text": "hi"})),
        ("jetstream", message("identity")),
        ("mastodon", status()),
        ("mastodon", event("delete", "41")),
        ("native", {"id": "a", "text": "hi"}),
    ],
)
def test_a_record_read_in_the_wrong_format_names_the_right_one(right, record):
    for wrong in FORMATS.keys() - {right}:
        assert f"--format {right}" in str(read(wrong, record))


def test_a_platforms_record_may_carry_a_label(write_posts):
    (post,) = read_posts(write_posts([status(label="fake")]), LabelledPost, Limits(), FORMATS["mastodon"])
    assert post.label == "fake"


def damaged(value):
    """The value, with any of its parts swapped for anything."""
    anything = st.sampled_from(
        [None, True, -1, 1.5, "", "\ud83d", "<![x", "<a", "&#" + "9" * 5000, [], [1], {}]
    )
    if isinstance(value, dict):
        kept = st.fixed_dictionaries({key: damaged(part) for key, part in value.items()})
    else:
        kept = st.tuples(*map(damaged, value)) if isinstance(value, list) else st.just(value)
    return st.integers(0, 9).flatmap(lambda roll: anything if roll == 9 else kept)


ATTACHMENT = {"type": "image", "url": "a", "description": "b"}
FACET = {"index": {"byteStart": 0, "byteEnd": 3}, "features": [{"uri": "https://a.b"}]}


@given(
    damaged(commit({"text": "a.b é", "facets": [FACET], "embed": PICTURES | CARD}, version=2)),
    damaged({"event": "update", "payload": status(media_attachments=[ATTACHMENT], card={"title": "c"})}),
    damaged({"type": "new", "data": {"postId": 1, "lines": ["a"], "media": [{}], "audience": "public"}}),
)
def test_any_record_is_skipped_or_named_or_survives_being_sent(bluesky, mastodon, own):
    for post in read("jetstream", bluesky), read("mastodon", mastodon), read(mapped_format(MAPPING), own):
        if not isinstance(post, BadRecord | Skipped):
            assert parse_post(post.model_dump_json(exclude_defaults=True).encode(), Limits(), SENT) == post


def test_a_mapping_reads_any_json(monkeypatch):
    monkeypatch.setenv("FACTSTREAM_MAPPING", json.dumps(MAPPING))
    shape = chosen_format(load_settings())
    media = [{"kind": "photo", "src": "a.jpg"}, {"kind": "film", "src": "b.mp4"}]
    data = {"postId": 7, "lines": ["Two", "lines"], "media": media, "audience": "PUBLIC"}

    assert read(shape, {"data": data, "lang": "en"}) == Post(
        id="7", text="Two lines", images=["a.jpg"], lang="en"
    )
    assert read(shape, {"type": "removed", "data": {"postId": 7}}) == Post(id="7", op="delete")
    assert read(shape, {"type": "reaction"}) == Skipped("filtered")
    assert read(shape, {"data": data | {"audience": None}}).visibility == "private"
    failure = str(read(shape, {"data": data | {"lines": "a secret"}}))
    assert "mapping.text" in failure
    assert "secret" not in failure
    assert chosen_format(load_settings(), "native") is FORMATS["native"]


def test_a_mapping_reads_a_table(tmp_path):
    (tmp_path / "a.csv").write_text("Post No;Body\n7;hi\n")
    posts = read_posts(tmp_path / "a.csv", Post, Limits(), mapped_format({"id": '"Post No"', "text": "Body"}))
    assert list(posts) == [Post(id="7", text="hi")]


@pytest.mark.parametrize(
    ("mapping", "format", "words"),
    [
        ({"body": "a"}, "native", "body is not one of"),
        ({"text": "a.["}, "native", "text is not a JMESPath expression"),
        ({"text": "a && jion(' ', b)"}, "native", "no function jion"),
        ({"text": "join(b)"}, "native", "takes 2 arguments"),
        ({"text": "a"}, "mastodon", "not both"),
    ],
)
def test_a_wrong_mapping_is_refused_when_the_settings_load(monkeypatch, mapping, format, words):
    monkeypatch.setenv("FACTSTREAM_MAPPING", json.dumps(mapping))
    monkeypatch.setenv("FACTSTREAM_FORMAT", format)
    with pytest.raises(Refusal, match=words):
        load_settings()


@pytest.mark.parametrize(
    ("rkey", "written", "day"),
    [
        ("3l3qo2vutsw2b", "2024-09-09T19:46:02.102Z", "2024-09-09"),
        ("3l3qo2vutsw2b", "2027-01-31T03:04:00Z", "2027-01-31"),
        ("3l3qo2vutsw2b", "whenever", "2027-01-31"),
        ("self", "2024-09-09T19:46:02.102Z", "2027-01-31"),
        ("zzzzzzzzzzzzz", "2024-09-09T19:46:02.102Z", "2027-01-31"),
    ],
)
def test_history_that_a_resync_sends_again_keeps_its_own_date(rkey, written, day):
    record = commit({"text": "The bridge fell today.", "createdAt": written}, version=2)
    record["payload"]["rkey"] = rkey
    assert str(read("jetstream", record).created_at.date()) == day
