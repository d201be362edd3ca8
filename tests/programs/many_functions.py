"""Makes as many functions as its argument says, and calls each once."""

import sys

for number in range(int(sys.argv[1])):
    exec(f"def made_{number}(): pass\nmade_{number}()", {"__name__": "made"})
print("done")
