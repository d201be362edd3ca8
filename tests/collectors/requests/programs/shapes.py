"""Functions that differ in their arguments, and in nothing that pex names them by."""


def make(parameters):
    names = {"__name__": "generated"}
    exec(f"def respond({parameters}): return 1", names)
    return names["respond"]


def leave_freed_objects(a, b, c, d, e, f):
    pass


wide, narrow = make("status, headers, a, b, *rest"), make("")
total = wide("200 OK", [], 1, 2)
for _ in range(5):
    # Objects of this size are unmapped as they are freed, and the stack keeps their addresses.
    leave_freed_objects(*[bytes(40 << 20) for _ in range(6)])
    total += narrow()
print(total)
