"""Two greenlets each burn 0.1 s, and switch midway."""

from greenlet import greenlet
from work import burn


def first():
    burn(0.05)
    two.switch()
    burn(0.05)


def second():
    burn(0.05)
    one.switch()
    burn(0.05)


def afterwards():
    pass


one, two = greenlet(first), greenlet(second)
one.switch()
two.switch()
afterwards()
print(one.dead, two.dead)
