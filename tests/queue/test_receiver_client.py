import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from streams.queue.receivers.client import ReceiverClient, open_session


def recording(requests):
    async def answer(request):
        requests.append(request.headers)
        return web.Response()

    return RawTestServer(answer)


@pytest.mark.parametrize("exempt", ["", "127.0.0.1"])
async def test_the_environments_proxy_is_used_and_no_login_of_netrc_is_sent(exempt, monkeypatch, tmp_path):
    direct, proxied = [], []
    (tmp_path / "netrc").write_text("default login operator password secret")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("no_proxy", exempt)
    async with recording(direct) as receiver, recording(proxied) as proxy, open_session() as session:
        monkeypatch.setenv("http_proxy", f"http://user:password@127.0.0.1:{proxy.port}")
        await ReceiverClient("webhook", session, str(receiver.make_url("/"))).post("{}", {})

    (headers,) = direct if exempt else proxied
    assert len(direct + proxied) == 1
    assert "Authorization" not in headers
    assert headers.get("Proxy-Authorization") == (None if exempt else "Basic dXNlcjpwYXNzd29yZA==")
