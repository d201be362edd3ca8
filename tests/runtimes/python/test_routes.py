"""The names of web requests, which the agent and the recorder make with the same code."""

import ctypes
import random
import secrets
import string
import subprocess
import uuid
from pathlib import Path

import pytest

import pex

SOURCE = Path(pex.__file__).parent


@pytest.fixture(scope="module")
def routes(tmp_path_factory):
    library = tmp_path_factory.mktemp("routes") / "routes.so"
    source = SOURCE / "runtimes/python/common/routes.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-I", SOURCE, source, "-o", library], check=True)

    def call(function, *texts):
        name = ctypes.create_string_buffer(b"\1" * 300)
        getattr(ctypes.CDLL(str(library)), function)(*(text.encode() for text in texts), name)
        assert name.raw[256:300] == b"\1" * 44
        return name.value.decode()

    return call


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/orders/",
        "/api/v1/users/me",
        "/apis/apps/v2beta1/deployments",
        "/v1.0/oauth2/callback",
        "/static/app.min.js",
        "/rpc/getUserById",
        "/.well-known/openid-configuration",
        "/s3/feed/i18n/2fa/added",
        "/notifications/subscriptions",
        "/товары",
        "/API/user-list-view/sign-up-form/get-new-key",
    ],
)
def test_a_path_with_no_id_keeps_its_name(routes, path):
    assert routes("route_fold", "GET", path) == f"GET {path}"


@pytest.mark.parametrize(
    ("path", "folded"),
    [
        ("/orders/7", "/orders/{id}"),
        ("/orders/-7/lines/12/", "/orders/{id}/lines/{id}/"),
        ("/orders/ORD-17", "/orders/{id}"),
        ("/orders/17.json", "/orders/{id}.json"),
        ("/days/2026-01-31", "/days/{id}"),
        ("/commits/deadbeef", "/commits/{id}"),
        ("/users/ann.lee@example.com/mail", "/users/{id}/mail"),
        ("/users/ann%40example.com", "/users/{id}"),
        ("/hooks/sk_live_qWeRtYuIoP", "/hooks/{id}"),
        ("/c/ABCD-EFGH-IJKL-MNOP", "/c/{id}"),
        ("/c/abcd-efgh-ijkl-mnop", "/c/{id}"),
        ("/c/AU1E-IO2A.pdf", "/c/{id}.pdf"),
        ("/bookings/QAXEPO", "/bookings/{id}"),
        ("/rooms/xkq-dwfa-hzj", "/rooms/{id}"),
        ("/search?password=hunter", "/search"),
        ("/cart;jsessionid=abc/pay", "/cart/pay"),
        ("/a\x1b[2J", "/{id}"),
        ("http://ann:hunter@example.com/a", "/a"),
        ("", "/"),
        ("/a" * 100, "/a" * 12 + "/{path}"),
    ],
)
def test_ids_and_secrets_are_folded(routes, path, folded):
    assert routes("route_fold", "GET", path) == f"GET {folded}"


def test_random_tokens_are_folded(routes, monkeypatch):
    generator = random.Random(1)
    monkeypatch.setattr(secrets, "token_bytes", generator.randbytes)
    for _ in range(300):
        letters = "".join(generator.choices(string.ascii_letters + string.digits, k=20))
        for token in (
            uuid.UUID(bytes=generator.randbytes(16)),
            secrets.token_hex(4),
            secrets.token_urlsafe(16),
            letters,
        ):
            assert routes("route_fold", "GET", f"/reset/{token}") == "GET /reset/{id}"


def test_a_name_is_bounded(routes):
    assert routes("route_fold", "get me", "/") == "OTHER /"
    assert routes("route_fold", "GET", "/some-very-long-words-in-a-row" * 11).endswith("row/{path}")


@pytest.mark.parametrize(
    ("path", "pattern", "route"),
    [
        ("/", "", "/"),
        ("/tags/red/", "tags/<slug:tag>/", "/tags/{id}/"),
        ("/tags/red", "/tags/{tag}", "/tags/{id}"),
        ("/files/a/b", "/files/<path:name>", "/files/{path}"),
        ("/files/a/b", "/files/{name:path}", "/files/{path}"),
        ("/files/a/b", r"^files/(?P<name>.*)$", "/files/{path}"),
        ("/users/ann.json", r"^users/(?P<pk>[^/.]+)\.(?P<format>[a-z0-9]+)$", "/users/{id}.{id}"),
        ("/years/2026/", r"^years/[0-9]{4}/\Z", "/years/{id}/"),
        ("/shops/12/tags/red", "/tags/{tag}", "/shops/{id}/tags/{id}"),
        ("/v/2024", "/v/2024", "/v/2024"),
    ],
)
def test_a_frameworks_pattern_gives_the_route(routes, path, pattern, route):
    assert routes("route_of_pattern", "PUT", path, pattern) == f"PUT {route}"
