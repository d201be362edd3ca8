"""Makes functions, each in a module of its own name, and frees each once it has run."""

from functools import partial

from work import burn

for number in range(1000):
    space = {"__name__": f"made{number}", "burn": partial(burn, 0.002)}
    exec(f"def made{number}(): burn()\nmade{number}()", space)
    space.clear()
