"""Workloads in steps of about 10 ms, for the lockstep or to run through.

Like everything in this folder, it runs in the Python under test, where pex is not installed.
"""

import argparse
import importlib
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import cycle
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from steps import serve  # type: ignore[import-not-found]  # It lies beside this script.

Step = Callable[[], object]


def from_pyperformance(name: str) -> ModuleType:
    package = find_spec("pyperformance")
    assert package and package.origin, "pyperformance is not installed"
    path = Path(package.origin).parent / "data-files" / "benchmarks" / f"bm_{name}" / "run_benchmark.py"
    spec = spec_from_file_location(f"bm_{name}", path)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def richards() -> list[Step]:
    """The idle task's count sets the length of a run."""
    benchmark = from_pyperformance("richards")

    def start_idle_task(task: Any) -> None:
        task.control, task.count = 1, 1200

    benchmark.IdleTaskRec.__init__ = start_idle_task
    return [partial(benchmark.Richards().run, 1)]


def raytrace() -> list[Step]:
    return [partial(from_pyperformance("raytrace").bench_raytrace, 1, 14, 14, None)]


def docutils() -> list[Step]:
    """One step for each of the shortest documents. The benchmark takes a folder, so each gets a stand-in for one."""
    benchmark = from_pyperformance("docutils")

    def render(document: Path) -> None:
        benchmark.build_html(SimpleNamespace(rglob=lambda _: [document]))

    empty, *documents = sorted(benchmark.DOC_ROOT.rglob("*.txt"), key=lambda document: document.stat().st_size)
    render(empty)  # The first use imports most of docutils.
    return [partial(render, document) for document in documents[:3]]


def all_docutils() -> list[Step]:
    benchmark = from_pyperformance("docutils")
    return [partial(benchmark.build_html, benchmark.DOC_ROOT)]


def own(name: str) -> list[Step]:
    return [importlib.import_module(name).prepare()]


WORKLOADS: dict[str, Callable[[], list[Step]]] = {
    "richards": richards,
    "raytrace": raytrace,
    "docutils": docutils,
    "all_docutils": all_docutils,
    "orders": partial(own, "orders"),
    "logs": partial(own, "logs"),
}


def start_cprofile(builtins: bool) -> Step:
    import cProfile

    profile = cProfile.Profile(builtins=builtins)
    profile.enable()
    return profile.disable


def start_yappi() -> Step:
    yappi = importlib.import_module("yappi")
    yappi.set_clock_type("cpu")
    yappi.start()
    return partial(yappi.stop)


def start_viztracer() -> Step:
    """It saves nothing, which would take longer than the work."""
    tracer = importlib.import_module("viztracer").VizTracer(ignore_c_function=True, verbose=0)
    tracer.start()
    return partial(tracer.stop)


def start_pyinstrument() -> Step:
    profiler = importlib.import_module("pyinstrument").Profiler()
    profiler.start()
    return partial(profiler.stop)


PEERS: dict[str, Callable[[], Step]] = {
    "cprofile": partial(start_cprofile, True),
    "cprofile-no-builtins": partial(start_cprofile, False),
    "pyinstrument": start_pyinstrument,
    "yappi": start_yappi,
    "viztracer": start_viztracer,
}


def next_step(steps: Iterator[Step], repeats: int) -> None:
    for _ in range(repeats):
        next(steps)()


def peak_memory() -> int:
    """getrusage would include the peak of the process that this one was forked from."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description="With neither --steps nor --seconds, it runs in lockstep.")
    parser.add_argument("workloads", choices=WORKLOADS, nargs="+")
    parser.add_argument("--peer", choices=PEERS, help="a profiler to switch on around the work")
    parser.add_argument("--steps", type=int, default=0, help="run this many steps of the first workload")
    parser.add_argument("--seconds", type=float, default=0, help="run the first workload for this much CPU time")
    options = parser.parse_args()

    works = {name: partial(next_step, cycle(WORKLOADS[name]())) for name in options.workloads}
    stop_peer = PEERS[options.peer]() if options.peer else None
    if options.steps or options.seconds:
        steps, end = 0, time.process_time() + options.seconds
        while steps < options.steps or time.process_time() < end:
            works[options.workloads[0]](1)
            steps += 1
        print(json.dumps({"steps": steps, "peak_memory": peak_memory()}))
    else:
        serve(works)
    if stop_peer:
        stop_peer()


if __name__ == "__main__":
    main()
