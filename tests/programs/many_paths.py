"""Walks a binary tree of calls, in which every call has a path of its own, and writes a byte at each thousandth."""

import os
import sys

file = os.open("marks", os.O_WRONLY | os.O_CREAT)
leaves = 0


def leaf():
    global leaves
    leaves += 1
    if leaves % 1000 == 0:
        os.write(file, b".")


def left(depth):
    (left(depth - 1), right(depth - 1)) if depth else leaf()


def right(depth):
    (left(depth - 1), right(depth - 1)) if depth else leaf()


def main():
    left(int(sys.argv[1]))


main()
print(leaves)
