"""The command line of bench/run."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from components.process import ROOT, run
from harness import chart, formats, report
from harness.bench import Bench
from harness.contestants import CONTESTANTS
from harness.measures import MEASURES, small_race
from harness.results import Entry, Results
from harness.workload import emptied

DEFAULT_ORDERS = 2_000_000
GROUPS = {
    "accrue": [name for name in CONTESTANTS if name.startswith("accrue")],
    "peers": [name for name in CONTESTANTS if not name.startswith("accrue")],
    "measures": [name for name in MEASURES if name != "scale"],
}
JOBS = [*CONTESTANTS, *MEASURES, "formats"]


def _names(text: str) -> list[str]:
    names = [name for word in text.split(",") for name in GROUPS.get(word, [word])]
    if unknown := [name for name in names if name not in JOBS]:
        raise argparse.ArgumentTypeError(f"{unknown[0]} is none of {', '.join([*GROUPS, *JOBS])}")
    if set(small_race.RIVALS) <= set(names):
        names.append("small-race")
    return list(dict.fromkeys(names))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench/run", description="Time accrue and its peers on one input.")
    parser.add_argument("--orders", type=int, help=f"default: as --work has, else {DEFAULT_ORDERS}")
    parser.add_argument("--runs", type=int, default=3, help="timed runs of each job (default: 3)")
    parser.add_argument(
        "--only",
        type=_names,
        default="accrue,peers",
        metavar="NAMES",
        help=f"separated by commas: {', '.join(JOBS)}; or the groups {', '.join(GROUPS)} (default: accrue,peers)",
    )
    parser.add_argument("--work", type=Path, metavar="DIR", help="keeps the input and the results between calls")
    parser.add_argument("--report", action="store_true", help="run nothing, and print what --work holds")
    return parser


def _run(name: str, bench: Bench, results: Results) -> None:
    if name in CONTESTANTS:
        entry = results.contestants.get(name)
        cost, agreed = CONTESTANTS[name].measure(bench, entry.columns_agreed if entry else None)
        results.contestants[name] = Entry(bench.workload.events, [*(entry.runs if entry else []), cost], agreed)
    elif name in MEASURES:
        results.measures[name] = MEASURES[name](bench)
    else:
        results.formats = formats.measure(bench)
    results.commits[name] = run(["git", "describe", "--always", "--dirty"], cwd=ROOT).strip()


def _run_all(names: list[str], work: Path, runs: int, results: Results) -> list[str]:
    """Gives the names of the jobs that failed. One that does doesn't stop the others."""
    failed = []
    # Contestants take turns, so that a slow spell of the machine falls on all of them.
    turns = [name for name in names if name in CONTESTANTS] * runs + [name for name in names if name not in CONTESTANTS]
    for name in names:
        results.forget(name)
    with ExitStack() as cleanup:
        bench = Bench(work, results.orders, runs, cleanup)
        cleanup.callback(shutil.rmtree, bench.scratch, ignore_errors=True)
        for name in turns:
            if name in failed:
                continue
            print(f"{name} ...", end=" ", file=sys.stderr, flush=True)
            since = time.monotonic()
            emptied(bench.scratch)
            try:
                _run(name, bench, results)
                print(f"done in {time.monotonic() - since:.0f} s", file=sys.stderr)
            except RuntimeError as error:
                print(f"failed: {error}", file=sys.stderr)
                failed.append(name)
                results.forget(name)
            finally:
                results.save(work / "results.json")
    return failed


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if options.runs < 1 or (options.orders is not None and options.orders < 1000):
        parser.error("--runs must be at least 1, and --orders at least 1000")
    if options.report and not (options.work and (options.work / "results.json").exists()):
        parser.error("--report needs a --work folder with results.json")
    work: Path = (options.work or Path(tempfile.mkdtemp(prefix="accrue-bench-"))).resolve()
    file = work / "results.json"
    if not file.exists():
        work.mkdir(parents=True, exist_ok=True)
        if any(work.iterdir()):
            parser.error(f"{work} has other files; give a new or empty folder")
        Results(options.orders or DEFAULT_ORDERS).save(file)
    results = Results.load(file)
    if options.orders not in (None, results.orders):
        parser.error(f"{work} is for {results.orders} orders; give another folder")

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        failed = [] if options.report else _run_all(options.only, work, options.runs, results)
    finally:
        if not options.work:
            for folder in filter(Path.is_dir, work.iterdir()):
                shutil.rmtree(folder)
    print(report.markdown(results))
    if results.contestants:
        (work / "chart.svg").write_text(chart.svg(results))
    print(f"The results are in {work}", file=sys.stderr)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
