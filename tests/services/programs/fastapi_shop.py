"""A FastAPI service with an N+1 query, a slow await and a stall in one request of a hundred."""

import asyncio

import catalogue
from fastapi import FastAPI

application = FastAPI()


@application.get("/orders/{number}")
def order(number: int):
    return {"total": catalogue.order_total()}


async def fetch_rate():
    await asyncio.sleep(0.1)


@application.get("/rate")
async def rate():
    await fetch_rate()


@application.get("/search")
async def search():
    catalogue.look_up()
