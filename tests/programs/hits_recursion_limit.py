"""Prints how deep it got, and meets a new function at the very bottom."""


def at_bottom():
    pass


def down(depth):
    try:
        return down(depth + 1)
    except RecursionError:
        at_bottom()
        return depth


def afterwards():
    pass


print(down(1))
afterwards()
