"""Sends FastAPI and Django a secret in paths that end at a mount, a redirect or no route at all."""

import asyncio
import sys

SECRET = "".join(reversed("retnuh"))


def fastapi_application():
    from fastapi import APIRouter, FastAPI

    outer, inner = FastAPI(), FastAPI()
    inner.get("/users/{name}")(lambda name: 1)
    outer.mount("/tenants/{tenant}", inner)
    router = APIRouter()
    router.get("/cart")(lambda: 1)
    outer.include_router(router, prefix="/shops/{shop}")
    outer.get("/invites/{code}/")(lambda code: 1)
    return outer


def django_application():
    from django.conf import settings
    from django.core.asgi import get_asgi_application
    from django.http import HttpResponse
    from django.urls import path

    routes = ("tenants/<tenant>/users/<name>", "invites/<code>/", "shops/<shop>/cart")
    globals()["urlpatterns"] = [path(route, lambda request, **_: HttpResponse()) for route in routes]
    settings.configure(
        ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], MIDDLEWARE=["django.middleware.common.CommonMiddleware"]
    )
    return get_asgi_application()


async def serve(application):
    async def receive():
        return messages.pop() if messages else await asyncio.Future()

    async def send(message):
        pass

    for path in ("/tenants/{0}/users/{0}", "/shops/{0}/cart", "/invites/{0}", "/invites/{0}/more"):
        messages = [{"type": "http.request"}]
        scope = {
            "type": "http",
            "method": "GET",
            "path": path.format(SECRET),
            "query_string": b"",
            "headers": [(b"host", b"shop")],
        }
        await application(scope, receive, send)


asyncio.run(serve(globals()[f"{sys.argv[1]}_application"]()))
