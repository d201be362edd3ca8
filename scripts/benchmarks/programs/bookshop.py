"""A Django application with the usual middleware, the ORM, templates and SQLite, served in lockstep over a socket.

Its arguments may name a peer of workload.py. With `--timed`, it ends by printing what its own middleware measured.
"""

import json
import socket
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server

import django
from django.conf import settings
from steps import serve  # type: ignore[import-not-found]  # These lie beside this script.
from workload import PEERS  # type: ignore[import-not-found]

settings.configure(
    ALLOWED_HOSTS=["*"],
    DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"],
    MIDDLEWARE=[
        "django.middleware.security.SecurityMiddleware",
        "django.contrib.sessions.middleware.SessionMiddleware",
        "django.middleware.common.CommonMiddleware",
        "django.middleware.csrf.CsrfViewMiddleware",
        "django.contrib.auth.middleware.AuthenticationMiddleware",
        "django.middleware.clickjacking.XFrameOptionsMiddleware",
    ],
    ROOT_URLCONF=__name__,
    SECRET_KEY="benchmark",
    TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
)
django.setup()

from django.core.wsgi import get_wsgi_application  # noqa: E402
from django.db import connection, models  # noqa: E402
from django.http import HttpResponse, JsonResponse  # noqa: E402
from django.template import Context, Template  # noqa: E402
from django.urls import path  # noqa: E402

PAGE = Template("<ul>{% for book in books %}<li>{{ book.title|title }}, by {{ book.author.name }}{% endfor %}</ul>")
PATHS = {"page": "/shelves/{}", "api": "/books/{}", "report": "/reports/{}"}


class Author(models.Model):  # type: ignore[misc]
    name = models.CharField(max_length=50)

    class Meta:
        app_label = "shop"


class Book(models.Model):  # type: ignore[misc]
    title = models.CharField(max_length=50)
    shelf = models.IntegerField(db_index=True)
    author = models.ForeignKey(Author, models.CASCADE)

    class Meta:
        app_label = "shop"


def shelf(request: Any, number: int) -> Any:
    return HttpResponse(PAGE.render(Context({"books": Book.objects.filter(shelf=number).select_related("author")})))


def book(request: Any, number: int) -> Any:
    found = Book.objects.get(pk=number + 1)
    return JsonResponse({"title": found.title, "author": found.author.name})


def report(request: Any, number: int) -> Any:
    time.sleep(0.05 if number == 9 else 0.005)
    return JsonResponse({"books": Book.objects.count()})


urlpatterns = [
    path("shelves/<int:number>", shelf),
    path("books/<int:number>", book),
    path("reports/<int:number>", report),
]
application = get_wsgi_application()
measured = defaultdict[str, list[float]](list)


def timing(environ: dict[str, Any], start_response: Callable[..., object]) -> Iterable[bytes]:
    began = time.perf_counter()
    body: Iterable[bytes] = application(environ, start_response)
    ended = time.perf_counter()
    measured[environ["PATH_INFO"].rpartition("/")[0]].append(ended - began)
    return body


class Quiet(WSGIRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def get(server: Any, pattern: str, repeats: int) -> None:
    for number in range(repeats):
        with socket.create_connection(server.server_address) as client:
            client.sendall(f"GET {pattern.format(number % 10)} HTTP/1.0\r\n\r\n".encode())
            server.handle_request()
            assert client.recv(1 << 16).startswith(b"HTTP/1.0 200")


def main() -> None:
    with connection.schema_editor() as editor:
        editor.create_model(Author)
        editor.create_model(Book)
    authors = Author.objects.bulk_create(Author(name=f"Author {number}") for number in range(20))
    Book.objects.bulk_create(Book(title=f"volume {n}", shelf=n % 10, author=authors[n % 20]) for n in range(200))
    server = make_server("127.0.0.1", 0, timing if "--timed" in sys.argv else application, handler_class=Quiet)
    stops = [PEERS[name]() for name in sys.argv[1:] if name in PEERS]
    if "--timed" in sys.argv:
        for pattern in PATHS.values():
            get(server, pattern, 200)
        print(json.dumps(measured))
    else:
        serve({name: partial(get, server, pattern) for name, pattern in PATHS.items()})
    for stop in stops:
        stop()


main()
