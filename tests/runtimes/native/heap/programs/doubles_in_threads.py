"""polars makes the two new columns, of 8 MB each, in threads of its own."""

import polars as pl


def doubles(frame):
    return frame.with_columns(b=pl.col("a") * 2, c=pl.col("a") + 1)


FRAME = pl.select(a=pl.int_range(0, 1_000_000))
KEPT = doubles(FRAME)
