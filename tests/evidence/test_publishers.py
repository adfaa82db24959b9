import pytest
from hypothesis import given
from hypothesis import strategies as st

from streams.evidence.publishers import TRUSTED_PUBLISHERS, host_of, is_on


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("https://WWW.Checks.example:8443/a?b#c", "www.checks.example"),
        (" http://checks.example./a", "checks.example"),
        ("https://checks.example@other.example/", "other.example"),
        ("https://other.example\\@checks.example/", "other.example"),
        ("https://other.example#.checks.example", "other.example"),
        ("https://prüfer.example/", "xn--prfer-lva.example"),
        (f"https://checks.example/{'a' * 5000}", "checks.example"),
    ],
    ids=lambda value: value[:50],
)
def test_the_host_is_the_one_that_a_browser_opens(url, host):
    assert host_of(url) == host


@pytest.mark.parametrize(
    "url", [None, "", "checks.example/a", "ftp://checks.example/", "https://", "https://[a", "https://\ud83d"]
)
def test_what_is_no_web_address_has_no_host(url):
    assert host_of(url) is None


def test_a_domain_covers_itself_and_its_subdomains_only():
    hosts = [
        "checks.example",
        "a.b.checks.example",
        "fakechecks.example",
        "checks.example.org",
        "example",
        None,
    ]
    assert [is_on(host, ["Checks.example"]) for host in hosts] == [True, True, False, False, False, False]
    assert is_on(host_of("https://www.prüfer.example/"), ["prüfer.example"])


@given(st.text())
def test_nothing_after_a_host_makes_it_trusted(path):
    assert not is_on(host_of(f"https://other.example/{path}checks.example"), ["checks.example"])


def test_the_shipped_list_holds_plain_domains_once_each():
    assert [host_of(f"https://{domain}") for domain in TRUSTED_PUBLISHERS] == list(TRUSTED_PUBLISHERS)
    assert len(set(TRUSTED_PUBLISHERS)) == len(TRUSTED_PUBLISHERS)


def test_fact_checkers_are_trusted_by_default_and_open_hosts_are_not():
    for host in "www.snopes.com", "factuel.afp.com", "fullfact.org", "hindi.boomlive.in", "teyit.org":
        assert is_on(host, TRUSTED_PUBLISHERS)
    for host in "medium.com", "a.blogspot.com", "a.wordpress.com", "a.blogs.sapo.pt", "a.blog.lemonde.fr":
        assert not is_on(host, TRUSTED_PUBLISHERS)
