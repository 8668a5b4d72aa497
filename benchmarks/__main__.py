"""Times each command and call beside its peer, in one run, and prints a Markdown table."""

import argparse
import importlib
import statistics
import tempfile
from pathlib import Path

from benchmarks.harness import ENVIRONMENT, REPOSITORY


def main():
    suites = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}; default: all")
    parser.add_argument("--data", type=Path, default=REPOSITORY.parent / "shared" / "data", help="the real files")
    parser.add_argument("--only", default="", help="just the cases with this in their name")
    parser.add_argument("--rounds", type=int, default=3, help="the median of this many is reported")
    arguments = parser.parse_args()
    if not arguments.data.is_dir():
        parser.error(f"{arguments.data}: no such folder. docs/performance.md says what --data must hold.")

    print("| Job | Ours | Peer | Peer's | Ratio | Goal |\n|---|--:|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        ENVIRONMENT["LABELMERGE_CACHE"] = f"{scratch}/cache"
        for suite in arguments.suites or suites:
            module = importlib.import_module(f"benchmarks.bench_{suite}")
            for case in module.cases(arguments.data.absolute(), Path(scratch)):
                if arguments.only.lower() in case.name.lower():
                    print(row(case, arguments.rounds), flush=True)


def row(case, rounds):
    # The two sides take turns, so that a busy spell of the machine hits both.
    pairs = [(case.ours(), case.peer() if callable(case.peer) else case.peer) for _ in range(rounds)]
    ours, peer = (statistics.median(side) for side in zip(*pairs, strict=True))
    goal = "" if case.goal is None else f"{case.goal:g}x" + ("" if peer / ours >= case.goal else " **missed**")
    costs = [f"{cost:,.0f} {case.unit}" if cost >= 100 else f"{cost:.3g} {case.unit}" for cost in (ours, peer)]
    return f"| {case.name} | {costs[0]} | {case.peer_name} | {costs[1]} | {peer / ours:.2f}x | {goal} |"


if __name__ == "__main__":
    main()
