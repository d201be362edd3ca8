"""polars has a jemalloc of its own, with no symbols, and fills the frame in threads that run no Python code."""

import select
import threading

import polars as pl


def build():
    return pl.select(pl.int_range(0, 8_000_000).alias("a")).with_columns(b=pl.col("a") * 2)


def idle():
    while True:
        select.select([], [], [], 0.002)


threading.Thread(target=idle, daemon=True).start()
frame = build()
print(frame.estimated_size())
