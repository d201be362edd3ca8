"""Runs statements through psycopg2 and psycopg, whose copies of libpq differ. Its argument says how to connect."""

import asyncio
import sys

import psycopg
import psycopg2


def look_up(connection):
    for _ in range(12):
        connection.cursor().execute("SELECT length(%s)", ["hunter2"])
    connection.commit()


def with_psycopg2():
    cursor = psycopg2.connect(sys.argv[1]).cursor()
    for _ in range(3):
        cursor.execute("SELECT upper(%s), %s IN (%s, %s)", ["hunter2 \\'", 1, 2, 3])


async def naps():
    async with await psycopg.AsyncConnection.connect(sys.argv[1], autocommit=True) as connection:
        for _ in range(2):
            await connection.execute("SELECT pg_sleep(%s)", [0.03])


async def together():
    await asyncio.gather(naps(), naps(), naps())
    async with await psycopg.AsyncConnection.connect(sys.argv[1], autocommit=True) as connection:
        await asyncio.gather(connection.execute("SELECT 1 AS alone"))


look_up(psycopg.connect(sys.argv[1]))
with_psycopg2()
asyncio.run(together())
