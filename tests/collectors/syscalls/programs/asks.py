import os


def ask():
    for _ in range(300):
        os.getppid()


def tell(sink):
    for _ in range(200):
        os.write(sink, b"x")


ask()
tell(os.open(os.devnull, os.O_WRONLY))
