import asyncio
import base64
import io
import itertools
import random
import socket
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import pytest
from PIL import Image
from werkzeug import Response

from streams.core.failures import Outage
from streams.core.post import Content, Limits, Post
from streams.intake.decoding import BadImage, decode, scale_down
from streams.intake.images import ImageLoader


async def load(*images, folder=None, **limits):
    async with ImageLoader(Limits(**limits), folder) as loader:
        content, skipped = await loader.load(Post(id="a", images=images))
    return list(content.images), {image.index: image.reason for image in skipped}


def data_uri(data):
    return f"data:image/png;base64,{base64.b64encode(data).decode()}"


async def test_an_image_that_cannot_be_used_is_named_and_the_others_are_kept(picture, tmp_path):
    (tmp_path / "a.png").write_bytes(picture())
    images, skipped = await load(
        "gone.png",
        "a.png",
        data_uri(b"text"),
        data_uri(picture("blue")),
        "data:;base64,A",
        "a\0b",
        folder=tmp_path,
    )
    assert images == [picture(), picture("blue")]
    assert list(skipped) == [0, 2, 4, 5]
    assert skipped[0] == "no such file"


async def test_a_post_from_kafka_reads_no_file(picture, tmp_path):
    (tmp_path / "a.png").write_bytes(picture())
    assert (await load(str(tmp_path / "a.png"), (tmp_path / "a.png").as_uri()))[0] == []


async def test_only_files_that_are_images_are_sent(picture, tmp_path):
    (tmp_path / "a.png").write_bytes(picture())
    (tmp_path / "secret").write_text("password")
    async with ImageLoader(Limits(), tmp_path) as loader:
        post = await loader.embed_files(Post(id="a", images=("a.png", "secret")))
    assert post.images[1] == "secret"
    assert (await load(*post.images))[0] == [picture()]


async def test_the_limits_on_an_image_are_named(picture):
    assert "max_image_pixels (100)" in (await load(data_uri(picture()), max_image_pixels=100))[1][0]
    assert "max_image_bytes (50)" in (await load(data_uri(picture()), max_image_bytes=50))[1][0]


async def test_a_private_address_is_not_even_connected_to_unless_its_host_is_named(httpserver, picture):
    httpserver.expect_request("/a").respond_with_data(picture())
    by_name, by_address = f"http://localhost:{httpserver.port}/a", f"http://127.0.0.1:{httpserver.port}/a"
    images, skipped = await load(by_name, by_address)
    assert (images, httpserver.log) == ([], [])
    assert all("image_hosts" in reason for reason in skipped.values())
    assert (await load(by_name, image_hosts=["LocalHost"]))[0] == [picture()]


async def test_a_named_host_cannot_redirect_to_a_private_one(httpserver, picture):
    httpserver.expect_request("/a").respond_with_data(picture())
    location = {"Location": f"http://127.0.0.1:{httpserver.port}/a"}
    httpserver.expect_request("/go").respond_with_data(status=302, headers=location)
    images, _ = await load(f"http://localhost:{httpserver.port}/go", image_hosts=["localhost"])
    assert images == []
    assert [request.path for request, _ in httpserver.log] == ["/go"]


async def test_redirects_are_followed_up_to_the_limit(httpserver, picture):
    httpserver.expect_request("/0").respond_with_data(picture())
    for hops in range(1, 5):
        httpserver.expect_request(f"/{hops}").respond_with_data(
            status=302, headers={"Location": f"/{hops - 1}"}
        )
    loaded = await load(httpserver.url_for("/3"), httpserver.url_for("/4"), image_hosts=["localhost"])
    assert loaded == ([picture()], {1: "over image_redirects (3)"})


async def test_a_passing_failure_is_tried_again_and_a_lasting_one_is_not(httpserver, picture):
    httpserver.expect_oneshot_request("/a").respond_with_data(status=503)
    httpserver.expect_request("/a").respond_with_data(picture())
    httpserver.expect_request("/b").respond_with_data(status=404)
    loaded = await load(httpserver.url_for("/a"), httpserver.url_for("/b"), image_hosts=["localhost"])
    assert loaded == ([picture()], {1: "HTTP 404"})
    assert len(httpserver.log) == 3


async def test_a_host_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/a"
        _, skipped = await load(url, image_hosts=["127.0.0.1"], image_timeout_seconds=0.2)
    assert skipped == {0: "over image_timeout_seconds (0.2)"}


@pytest.mark.parametrize(
    ("kind", "mode", "colour", "seen"),
    [
        *[(kind, "RGB", "red", (255, 0, 0)) for kind in ("JPEG", "PNG", "WEBP", "GIF", "AVIF", "BMP")],
        ("JPEG", "CMYK", (0, 255, 255, 0), (255, 0, 0)),
        ("PNG", "RGBA", (0, 0, 0, 0), (255, 255, 255)),
        ("PNG", "I;16", 0x8000, (128, 128, 128)),
    ],
)
def test_an_image_decodes_as_a_viewer_shows_it(picture, kind, mode, colour, seen):
    assert decode(picture(colour, kind=kind, mode=mode), 32).getpixel((5, 5)) == pytest.approx(seen, abs=4)


def test_a_photo_is_turned_upright_and_loses_its_metadata(picture):
    exif = Image.Exif()
    exif[0x0112], exif[0x013B] = 6, "the photographer"
    (scaled,) = scale_down([picture(kind="JPEG", exif=exif, comment="the photographer")], 100_000)
    assert Image.open(io.BytesIO(scaled)).size == (48, 64)
    assert b"photographer" not in scaled


def test_a_phone_photo_is_turned_upright():
    """It is stored with red on the left and blue on the right, to be turned clockwise."""
    image = decode((Path(__file__).parent / "data/turned.heic").read_bytes(), 32)
    assert image.size == (64, 128)
    assert [*image.getpixel((5, 5)), *image.getpixel((5, 120))] == pytest.approx(
        [255, 0, 0, 0, 0, 255], abs=4
    )


@pytest.mark.parametrize("kind", ["GIF", "PNG", "WEBP", "AVIF"])
def test_an_animation_is_its_first_frame(picture, kind):
    animation = picture("red", kind=kind, save_all=True, append_images=[Image.new("RGB", (64, 48), "blue")])
    assert decode(animation, 32).getpixel((5, 5)) == pytest.approx((255, 0, 0), abs=4)


async def test_large_downloads_are_all_used_and_are_never_in_memory_together(httpserver, picture):
    large = picture(size=(64, 64)) + bytes(5 * 2**20)
    httpserver.expect_request("/a").respond_with_data(large)
    async with ImageLoader(Limits(image_hosts=["localhost"])) as loader:
        assert (await loader.load(Post(id="a", images=[httpserver.url_for("/a")])))[0].images == (large,)
        tracemalloc.start()
        content, _ = await loader.load(Post(id="a", images=[httpserver.url_for("/a")] * 20))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert [decode(image, 64).size for image in content.images] == [(64, 64)] * 20
    assert peak < 8 * len(large)


async def test_a_download_past_the_limit_is_cut_short(httpserver):
    httpserver.expect_request("/a").respond_with_response(Response(itertools.repeat(bytes(2**16))))
    _, skipped = await load(httpserver.url_for("/a"), image_hosts=["localhost"], max_image_bytes=10**6)
    assert skipped == {0: "over max_image_bytes (1000000)"}


@pytest.mark.parametrize("address", ["127.0.0.1", "10.1.2.3", "169.254.7.7", "fe80::1", "::ffff:127.0.0.1"])
async def test_a_name_that_resolves_to_a_private_address_is_refused(monkeypatch, address):
    asked, connected = [], []

    def resolve(host, port, *_, **__):
        asked.append(host)
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        return [(family, socket.SOCK_STREAM, 6, "", (address, port))]

    def connect(_, address):
        connected.append(address)
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket.socket, "connect", connect)
    _, skipped = await load("https://images.example.org/a?signature=secret")
    assert (asked, connected) == (["images.example.org"], [])
    assert skipped == {0: "not a plain URL of a public address, and its host is not in image_hosts"}


async def test_a_posts_images_share_the_pixel_limit_and_a_jpeg_counts_for_less(picture):
    pngs = [data_uri(picture(colour, (100, 100))) for colour in ("red", "green", "blue")]
    images, skipped = await load(
        *pngs, data_uri(picture(size=(100, 100), kind="JPEG")), max_image_pixels=25_000
    )
    assert (len(images), skipped) == (3, {2: "the post's images are together over max_image_pixels (25000)"})


async def test_a_costly_image_is_decoded_once_and_its_post_keeps_the_hash_of_its_bytes(picture, monkeypatch):
    tall, decoded = picture(size=(1080, 8000), compress_level=1), []
    monkeypatch.setattr("streams.intake.decoding.decode", lambda *given: decoded.append(1) or decode(*given))
    async with ImageLoader(Limits()) as loader:
        *_, (content, _) = await loader.load_all([Post(id="a", images=[data_uri(tall)])] * 3)
    assert (len(decoded), content.hash) == (1, Content(images=(tall,)).hash)
    assert decode(content.images[0], 9000).size == (800, 5926), "a tall image stays wide enough to read"


def test_a_damaged_image_is_a_named_failure(picture):
    with pytest.raises(BadImage, match="damaged"):
        decode(picture(size=(600, 600))[:-300], 32)


async def test_other_posts_slow_hosts_do_not_cost_a_post_its_image(httpserver, picture):
    httpserver.expect_request("/a").respond_with_data(picture())
    limits = Limits(image_hosts=["127.0.0.1", "localhost"], image_timeout_seconds=1)
    with socket.create_server(("127.0.0.1", 0), backlog=512) as silent:
        slow = Post(id="slow", images=[f"http://127.0.0.1:{silent.getsockname()[1]}/a"] * 20)
        async with ImageLoader(limits) as loader:
            *_, (content, _) = await loader.load_all(
                [*[slow] * 11, Post(id="a", images=[httpserver.url_for("/a")])]
            )
    assert content.images == (picture(),)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_huge_images_take_the_memory_of_one(picture, tmp_path):
    (tmp_path / "huge.png").write_bytes(
        picture((255, 0, 0, 128), (7000, 7000), mode="RGBA", compress_level=1)
    )
    script = """if True:
        import pathlib, re, sys
        from concurrent.futures import ThreadPoolExecutor
        from streams.intake.decoding import decode
        data = pathlib.Path(sys.argv[1]).read_bytes()
        first, second = ThreadPoolExecutor(2).map(decode, [data] * 2, [224] * 2)
        print(first.getpixel((9, 9))[1])
        print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
    """
    green, kilobytes = subprocess.check_output([sys.executable, "-c", script, tmp_path / "huge.png"]).split()
    assert int(green) == 127
    assert int(kilobytes) * 1024 < 2.5 * 7000 * 7000 * 4


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
def test_damaged_exif_costs_no_image(picture, kind):
    assert decode(picture(kind=kind, exif=b"Exif\0\0garbagegarbage"), 64).size == (64, 48)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_needs_no_end_marker(progressive):
    whole = io.BytesIO()
    Image.frombytes("L", (200, 200), random.Random(0).randbytes(40_000)).save(
        whole, "JPEG", progressive=progressive
    )
    assert decode(whole.getvalue()[:-2], 256) == decode(whole.getvalue(), 256)


async def test_a_host_may_be_named_with_its_port(httpserver, picture):
    httpserver.expect_request("/a").respond_with_data(picture())
    url = httpserver.url_for("/a")
    assert (await load(url, image_hosts=[f"localhost:{httpserver.port}"]))[0] == [picture()]
    assert (await load(url, image_hosts=[f"localhost:{httpserver.port + 1}"]))[0] == []
    for never_matches in "http://localhost", "*.localhost", "localhost/a":
        with pytest.raises(ValueError, match="host:port"):
            Limits(image_hosts=[never_matches])


async def test_no_cookie_is_kept(httpserver, picture):
    moved = {"Set-Cookie": "seen=1", "Location": "/a"}
    httpserver.expect_request("/go").respond_with_data(status=302, headers=moved)
    httpserver.expect_request("/a").respond_with_data(picture())
    await load(httpserver.url_for("/go"), image_hosts=["localhost"])
    assert [request.headers.get("Cookie") for request, _ in httpserver.log] == [None, None]


async def test_retry_after_is_honoured_within_the_time_limit(httpserver, picture):
    opens_at = time.time() + 1

    def limited(_):
        return Response(picture()) if time.time() > opens_at else Response("", 429, {"Retry-After": "1"})

    httpserver.expect_request("/a").respond_with_handler(limited)
    httpserver.expect_request("/b").respond_with_data(status=429, headers={"Retry-After": "60"})
    loaded = await load(httpserver.url_for("/a"), httpserver.url_for("/b"), image_hosts=["localhost"])
    assert loaded == ([picture()], {1: "HTTP 429"})
    assert [request.path for request, _ in httpserver.log].count("/b") == 1


async def test_a_temporary_folder_that_cannot_be_written_is_an_outage(httpserver, tmp_path, monkeypatch):
    httpserver.expect_request("/a").respond_with_data(bytes(2**20))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(Outage, match="temporary folder"):
        await load(httpserver.url_for("/a"), image_hosts=["localhost"])


async def test_a_resolver_that_fails_for_every_name_is_an_outage(monkeypatch):
    def resolve(host, *_, **__):
        raise socket.gaierror(socket.EAI_NONAME if host in answered else socket.EAI_AGAIN, "failed")

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr("asyncio.sleep", lambda _, sleep=asyncio.sleep: sleep(0))
    answered = []
    with pytest.raises(Outage, match="DNS"):
        await load("http://poster.test/a", image_hosts=["ours.test"])
    for answered in ["ours.test"], ["example.com"]:  # noqa: B007
        _, skipped = await load("http://poster.test/a", image_hosts=["ours.test"])
        assert skipped == {0: "download failed: ConnectError"}


async def test_the_content_has_the_posts_attached_text():
    async with ImageLoader(Limits()) as loader:
        content, _ = await loader.load(Post(id="a", text="Look", attached_text="A pier"))
    assert (content.text, content.attached_text) == ("Look", "A pier")


async def test_only_a_failure_that_may_pass_is_temporary(httpserver):
    statuses = [503, 429, 404, 403]
    for status in statuses:
        httpserver.expect_request(f"/{status}").respond_with_data(
            status=status, headers={"Retry-After": "99"}
        )
    with socket.create_server(("127.0.0.1", 0)) as closed:
        refused = f"http://localhost:{closed.getsockname()[1]}/a"
    images = (refused, *(httpserver.url_for(f"/{status}") for status in statuses), "data:,text")
    async with ImageLoader(Limits(image_hosts=["localhost"])) as loader:
        _, skipped = await loader.load(Post(id="a", images=images))
    assert [image.temporary for image in skipped] == [True, True, True, False, False, False]
