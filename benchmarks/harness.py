"""Measures CPU time in fresh processes. Each `bench_*.py` has a function `cases(data, scratch)` that yields `Case`s."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

REPOSITORY = Path(__file__).parents[1]
# Idle thread pools spin, which would count as CPU time on either side.
ENVIRONMENT = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1"}
ENVIRONMENT |= {"OPENCV_FOR_THREADS_NUM": "1", "PYTHONPATH": str(REPOSITORY)}

Measure = Callable[[], float]


@dataclass(frozen=True)
class Case:
    """`ours` and `peer` each return a cost, by default ms of CPU per frame. The ratio is peer / ours.

    For a budget rather than a peer, let `peer` be that number; the goal is then 1.
    """

    name: str
    ours: Measure
    peer_name: str
    peer: Measure | float
    goal: float | None = None
    unit: str = "ms"


def labelmerge(*arguments):
    """The command line that runs our CLI."""
    return [sys.executable, "-m", "labelmerge", *map(str, arguments)]


def script(function, *arguments):
    """The command line that calls a module-level function with text arguments."""
    module, name = function.__module__, function.__name__
    return [sys.executable, "-c", f"import sys, {module} as m; m.{name}(*sys.argv[1:])", *map(str, arguments)]


def run(command):
    finished = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"{' '.join(command)}\n{finished.stderr}")
    return finished.stdout


def cpu_seconds(command):
    """User and system time of a command and all its workers."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    run(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def in_fresh_folder(measure):
    """Calls `measure(out)` with a path that does not exist yet, and removes it afterwards."""
    with tempfile.TemporaryDirectory() as folder:
        return measure(Path(folder, "out"))


def whole_run(command):
    """The CPU seconds of `command(out)`, start-up included."""
    return lambda: in_fresh_folder(lambda out: cpu_seconds(command(out)))


def per_frame(command, short, long):
    """A whole command less its start-up: `command(frames, out)` is run long and short, and the times subtracted."""

    def seconds(frames):
        return in_fresh_folder(lambda out: cpu_seconds(command(frames, out)))

    return lambda: 1000 * (seconds(long) - seconds(short)) / (long - short)


def per_call(setup, *arguments):
    """A library call. `setup(*text arguments)` returns `(function, items)`; the cost is that of `function(item)`."""
    return lambda: float(run(script(_time_calls, f"{setup.__module__}:{setup.__name__}", *arguments)).split()[-1])


def _time_calls(setup, *arguments):
    function, items = resolve_name(setup)(*arguments)
    function(items[0])
    calls, started = 0, time.process_time()
    while time.process_time() - started < 0.5:
        for item in items:
            function(item)
        calls += len(items)
    print(1000 * (time.process_time() - started) / calls)


def wall_and_memory(command):
    """Wall seconds, and the peak of the summed PSS of the command and its workers in MB."""
    import psutil

    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(p.memory_full_info().pss for p in [process, *process.children(recursive=True)]))
            process.wait(0.25)
        except psutil.Error:
            continue
    if process.returncode:
        raise RuntimeError(" ".join(command))
    return time.perf_counter() - started, peak / 1e6


def link(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def repeated_cityscapes(data, scratch, frames):
    """A Cityscapes root whose val split has this many frames: the real labelled ones, over and over."""
    root = scratch / f"cityscapes-{frames}"
    if not root.exists():
        real = sorted(p for split in ("train", "val") for p in data.glob(f"cityscapes/gtFine/{split}/*/*_labelIds.png"))
        for number in range(frames):
            for kind in "labelIds", "instanceIds":
                source = real[number % len(real)]
                name = f"city{number // 500}_{number:06}_000019_gtFine_{kind}.png"
                target = root / f"gtFine/val/city{number // 500}" / name
                link(source.with_name(source.name.replace("labelIds", kind)), target)
    return root
