"""Runs a workload in steps, and prints each step's elapsed time and the peak memory as JSON.

Like everything in this folder, it runs in the Python under test, where pex is not installed.
"""

import argparse
import importlib
import json
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from itertools import cycle, islice
from pathlib import Path
from types import ModuleType, SimpleNamespace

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
    return [partial(from_pyperformance("richards").Richards().run, 1)]


def raytrace() -> list[Step]:
    return [partial(from_pyperformance("raytrace").bench_raytrace, 1, 40, 40, None)]


def docutils() -> list[Step]:
    """One step for each document. The benchmark takes a folder, so each gets a stand-in that holds only it."""
    benchmark = from_pyperformance("docutils")

    def render(document: Path) -> None:
        benchmark.build_html(SimpleNamespace(rglob=lambda _: [document]))

    documents = sorted(benchmark.DOC_ROOT.rglob("*.txt"))
    render(min(documents, key=lambda document: document.stat().st_size))  # The first use imports most of docutils.
    return [partial(render, document) for document in documents]


def own(name: str) -> list[Step]:
    return [importlib.import_module(name).prepare()]


WORKLOADS: dict[str, Callable[[], list[Step]]] = {
    "richards": richards,
    "raytrace": raytrace,
    "docutils": docutils,
    "orders": partial(own, "orders"),
    "logs": partial(own, "logs"),
}


def start_cprofile() -> Step:
    import cProfile

    profile = cProfile.Profile(builtins=False)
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


PEERS = {"cprofile-no-builtins": start_cprofile, "yappi": start_yappi, "viztracer": start_viztracer}


def time_step(step: Step) -> float:
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def run_for(steps: list[Step], seconds: float) -> list[float]:
    """It goes by CPU time, so that a busy machine gets as many steps as a quiet one."""
    end = time.process_time() + seconds
    times = []
    for step in cycle(steps):
        times.append(time_step(step))
        if time.process_time() >= end:
            break
    return times


def peak_memory() -> int:
    """getrusage would include the peak of the process that this one was forked from."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description="With neither --steps nor --seconds, it runs each step once.")
    parser.add_argument("workload", choices=WORKLOADS)
    parser.add_argument("--peer", choices=PEERS, help="a profiler to switch on around the work")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("--steps", type=int)
    size.add_argument("--seconds", type=float)
    options = parser.parse_args()

    steps = WORKLOADS[options.workload]()
    stop_peer = PEERS[options.peer]() if options.peer else None
    if options.seconds is not None:
        times = run_for(steps, options.seconds)
    else:
        times = [time_step(step) for step in (steps if options.steps is None else islice(cycle(steps), options.steps))]
    if stop_peer:
        stop_peer()
    print(json.dumps({"steps": times, "peak_memory": peak_memory()}))


if __name__ == "__main__":
    main()
