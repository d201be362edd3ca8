"""Its function, file, thread and source text would each run a script, if a page took them for markup."""

import threading

TRAP = "</script><img src=x onerror=window.pwned=1><!--"


def trap():
    with open("<img src=x onerror=window.pwned=1>", "w") as file:
        for number in range(1_500_000):
            assert number != "</script><img src=x onerror=window.pwned=1>"
        file.write("done")


trap.__code__ = trap.__code__.replace(co_name=TRAP, co_qualname=TRAP + "\u202e\x1b")
thread = threading.Thread(target=trap, name="<b>bold</b>")
thread.start()
thread.join()
