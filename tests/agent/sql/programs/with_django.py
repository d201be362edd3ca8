"""Serves requests from Django's ORM, by WSGI and then several at once by ASGI. Its argument is PostgreSQL's port."""

import asyncio
import sys
from wsgiref.util import setup_testing_defaults

import django
import psycopg
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models, transaction
from django.http import HttpResponse
from django.urls import path

DATABASE = {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres", "USER": "postgres", "CONN_MAX_AGE": None}
DATABASE |= {"HOST": "127.0.0.1", "PORT": sys.argv[1]}
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], DATABASES={"default": DATABASE}, DEBUG=True)
django.setup()


class Part(models.Model):
    name = models.TextField()

    class Meta:
        app_label = "stock"


def order(request, size):
    with transaction.atomic(), transaction.atomic():
        return HttpResponse(sum(Part.objects.filter(name="hunter2", id=each).count() for each in range(size)))


def get(address):
    environ = {"PATH_INFO": address}
    setup_testing_defaults(environ)
    response = application(environ, lambda status, headers: print(status))
    b"".join(response)
    response.close()


async def rates(scope, receive, send):
    address = f"host=127.0.0.1 port={sys.argv[1]} user=postgres"
    async with await psycopg.AsyncConnection.connect(address, autocommit=True) as database:
        for number in range(11):
            await database.execute("SELECT pg_sleep(0.001), %s", [number])


async def get_rates():
    await asyncio.gather(*(rates({"type": "http", "method": "GET", "path": "/rates"}, None, None) for _ in range(3)))


urlpatterns = [path("orders/<int:size>", order)]
application = get_wsgi_application()
connection.cursor().execute("CREATE TEMP TABLE stock_part (id int, name text)")
for size in (3, 30, 12):
    get(f"/orders/{size}")
asyncio.run(get_rates())
