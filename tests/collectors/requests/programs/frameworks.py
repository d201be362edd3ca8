"""Calls a Django or a FastAPI application whose routes no path could tell, after a flood of paths that it lacks."""

import asyncio
import io
import itertools
import sys
import time

WORDS = ["".join(letters) for letters in itertools.product("ghijk", repeat=3)]
PATHS = [f"/{word}" for word in WORDS] + [f"/shop/tags/{word}" for word in WORDS[:40]] + ["/shop/tags/all"] * 2
PATHS += ["/shop/slow/1", "/shop/slow/2", "/shop/stream"]


def work():
    time.sleep(0.01)


def chunks():
    work()
    yield b"x"


def django_application():
    from django.conf import settings
    from django.http import HttpResponse, StreamingHttpResponse
    from django.urls import include, path

    def plain(request, tag=None):
        return HttpResponse()

    routes = [path("tags/all", plain), path("tags/<slug:tag>", plain)]
    routes.append(path("slow/<int:number>", lambda request, number: work() or HttpResponse()))
    routes.append(path("stream", lambda request: StreamingHttpResponse(chunks())))
    globals()["urlpatterns"] = [path("shop/", include(routes))]
    settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="x")


def fastapi_application():
    from fastapi import APIRouter, FastAPI
    from fastapi.responses import StreamingResponse

    router, application = APIRouter(), FastAPI()
    router.get("/tags/all")(lambda: 1)
    router.get("/tags/{tag}")(lambda tag: 1)
    router.get("/slow/{number}")(lambda number: work())
    router.get("/stream")(lambda: StreamingResponse(chunks()))
    application.include_router(router, prefix="/shop")
    application.middleware("http")(lambda request, call_next: call_next(request))
    return application


def serve_wsgi(application):
    for path in PATHS:
        environ = {"REQUEST_METHOD": "GET", "PATH_INFO": path, "wsgi.input": io.BytesIO(), "SERVER_PORT": "80"}
        body = application({**environ, "SERVER_NAME": "localhost"}, lambda status, headers: None)
        list(body)
        body.close()


async def serve_asgi(application):
    async def receive():
        return messages.pop() if messages else await asyncio.Future()

    async def send(message):
        pass

    for path in PATHS:
        messages = [{"type": "http.request"}]
        await application(
            {"type": "http", "method": "GET", "path": path, "query_string": b"", "headers": []}, receive, send
        )


if sys.argv[1] == "fastapi":
    asyncio.run(serve_asgi(fastapi_application()))
elif sys.argv[1] == "django":
    from django.core.wsgi import get_wsgi_application

    django_application()
    serve_wsgi(get_wsgi_application())
else:
    from django.core.asgi import get_asgi_application

    django_application()
    asyncio.run(serve_asgi(get_asgi_application()))
