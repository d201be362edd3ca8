"""Works on files with awkward names and lives, in the current directory."""

import os


def odd_names():
    long = b"/".join([b"d" * 200] * 3)
    os.makedirs(long, exist_ok=True)
    for name in ("отчёт".encode(), b"\xff", long + b"/deep", b"really (deleted)"):
        with open(name, "wb") as file:
            file.write(b"abc")
    try:
        os.open(long + b"/missing", os.O_RDONLY)
    except OSError as error:
        print(error.errno)


def moves():
    first = os.open("before", os.O_WRONLY | os.O_CREAT)
    second = os.dup(first)
    os.write(second, b"1")
    os.rename("before", "after")
    os.write(first, b"22")
    os.unlink("after")
    os.write(first, b"333")
    os.dup2(os.open("other", os.O_WRONLY | os.O_CREAT), second)
    if os.fork() == 0:
        os.write(second, b"4444")
        os._exit(0)
    os.wait()
    os.fsync(second)


odd_names()
moves()
with open("other") as other:
    print(other.read(), os.listdir(".").count("other"))
