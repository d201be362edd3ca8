"""A Django site with an N+1 query, a slow await and a stall in one request of a hundred."""

import asyncio
import itertools
import os
import time

import django
from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection, models
from django.http import JsonResponse
from django.urls import path

DATABASE = {"ENGINE": "django.db.backends.postgresql", "NAME": "postgres", "USER": "postgres", "CONN_MAX_AGE": None}
DATABASE |= {"HOST": "127.0.0.1", "PORT": os.environ["DATABASE_PORT"]}
settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="unused", DATABASES={"default": DATABASE})
django.setup()
visits = itertools.count(1)


class Item(models.Model):
    price = models.IntegerField()

    class Meta:
        app_label = "shop"


def price_of(number):
    return Item.objects.get(id=number).price


def order(request, number):
    return JsonResponse({"total": sum(price_of(each) for each in range(1, 26))})


async def fetch_rate():
    await asyncio.sleep(0.1)


async def rate(request):
    await fetch_rate()
    return JsonResponse({})


def rebuild_index():
    time.sleep(0.3)


def search(request):
    if next(visits) % 100 == 0:
        rebuild_index()
    return JsonResponse({})


with connection.schema_editor() as editor:
    editor.create_model(Item)
Item.objects.bulk_create(Item(price=number) for number in range(25))
connection.close()
urlpatterns = [path("orders/<int:number>", order), path("rate", rate), path("search", search)]
application = get_wsgi_application()
