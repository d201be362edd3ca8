"""The Python programs that `pex doctor` runs."""

import json
import os
import subprocess
from contextlib import suppress

from pex.runtimes.python.language import PYTHON, VERSIONS
from pex.runtimes.trials import CALLS, Engine, Program, Trials

_PATIENCE_S = 20
_QUESTION = """
import json, os, platform, sys
name = "%s %s%s" % (platform.python_implementation(), platform.python_version(), getattr(sys, "abiflags", ""))
print(json.dumps([os.path.realpath(sys.executable), name, sys.version_info[:2]]))
"""
_WORK = f"""
def probed(): pass
def work():
    for _ in range({CALLS}): probed()
"""
_ON_REQUEST = """
import os
if os.fork(): os._exit(0)
os.write(1, b"%d\\n" % os.getpid())
while os.read(0, 1):
    work()
    os.write(1, b"\\n")
"""
_CODE = {
    Program.CALLING: _WORK + "work()",
    Program.CALLING_ON_REQUEST: _WORK + _ON_REQUEST,
    Program.SLEEPING: "import time; time.sleep(0.01)",
    Program.ASKING_KERNEL: f"import posix\nfor _ in range({CALLS}): posix.getppid()",
}


class PythonTrials(Trials):
    def identify(self, command: str) -> Engine | None:
        """Asks from the root directory, so that no module of the user's replaces one that the question imports."""
        arguments = [os.path.abspath(command), "-E", "-S", "-c", _QUESTION]
        # A version manager leaves commands for versions that are not switched on.
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            asked = subprocess.run(arguments, cwd="/", input=b"", capture_output=True, check=True, timeout=_PATIENCE_S)
            executable, title, version = json.loads(asked.stdout)
            return Engine(executable, title, title.startswith(f"{PYTHON.engine} ") and tuple(version) in VERSIONS)
        return None

    def command(self, program: Program, executable: str) -> list[str]:
        return [executable, "-I", "-S", "-c", _CODE[program]]
