"""Time every operator, source and sink on Vonk and on its peers, and check that they agree.

Each engine runs all the chosen cases in one process. It takes DATA OUT RUNS RECORDS file|memory
CASE..., and prints CASE SECONDS COUNT,SUM for each run of each case that it has.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from cases import CASES, INEXACT

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent))
from compare import BIN, BUILD, describe_machine, spark_submit  # noqa: E402

MASTERS = {"threads": "local[2]", "processes": "local-cluster[2,1,4096]"}
PEERS = {"c": ["duckdb", "polars"], "python": ["spark"]}
# Spark needs Hadoop's native library for Zstandard, and the others have no partitions.
LACKS = {"spark": "zstd", "duckdb": "/wide", "polars": "/wide"}
# Below this size a tenth of the work is too quick to show growth.
LEAST_FOR_GROWTH = 100_000
# A sort's n log n and the move out of the processor's caches stay under this.
MOST_GROWTH = 15


@dataclass
class Figures:
    seconds: float
    result: tuple[int, ...]


Column = dict[str, Figures]


def command_for(engine: str, api: str) -> list[str]:
    program = str(BIN / "vonk-sweep" if api == "c" else HERE / "rdd_cases.py")
    if engine in MASTERS:
        options = ["--master", MASTERS[engine], "--conf", "vonk.output.sync=false"]
        return [str(BIN / "vonk"), "submit", *options, program]
    if engine == "spark":
        return [*spark_submit(MASTERS["threads"]), program]
    return [sys.executable, str(HERE / "sql_cases.py"), engine]


def data_for(cases: list[str], records: int) -> Path:
    folder = BUILD / "bench" / f"sweep-{records}"
    inputs = sorted({case.split("/")[1] for case in cases})
    if missing := [name for name in inputs if not (folder / name).exists()]:
        print(f"Making {', '.join(missing)} in {folder}", file=sys.stderr)
        maker = [sys.executable, str(HERE / "inputs.py"), str(folder), str(records)]
        subprocess.run([*maker, *missing], check=True)
    return folder


def best_runs(log: Path) -> Column:
    column: Column = {}
    for line in log.read_text().splitlines():
        case, seconds, result = line.split()
        if case not in column or float(seconds) < column[case].seconds:
            column[case] = Figures(float(seconds), tuple(map(int, result.split(","))))
    return column


def measure(engine: str, api: str, records: int, options: argparse.Namespace) -> Column:
    """The best run of each case. Runs are logged beside the data, where --reuse finds them."""
    cases = [case for case in options.cases if engine not in LACKS or LACKS[engine] not in case]
    if not cases:
        return {}
    data = data_for(cases, records)
    log = data / f"{api}-{engine}-{options.start}.log"
    known = best_runs(log) if engine in options.reuse and log.exists() else {}
    if wanted := [case for case in cases if case not in known]:
        os.sync()  # What the last engine wrote should not be flushed at this one's cost.
        scratch = tempfile.TemporaryDirectory(prefix="sweep-", dir=BUILD)
        with scratch as out, log.open("a" if known else "w") as runs:
            arguments = [str(data), out, str(options.runs), str(records), options.start, *wanted]
            command = [*command_for(engine, api), *arguments]
            done = subprocess.run(command, stdout=runs, stderr=subprocess.PIPE, text=True)
        if done.returncode != 0:
            sys.exit(f"{engine} failed after {log.read_text()[-200:]}\n{done.stderr[-3000:]}")
    column = best_runs(log)
    return {case: column[case] for case in cases if case in column}


def agree(case: str, a: Figures, b: Figures) -> bool:
    field = INEXACT.get(case.split("/")[0])
    if field is None:
        return a.result == b.result
    return math.isclose(a.result[field], b.result[field], rel_tol=0.3, abs_tol=50)


def summarise(title: str, ratios: dict[str, float]) -> None:
    if ratios:
        mean = statistics.geometric_mean(ratios.values())
        losses = sorted((ratio, case) for case, ratio in ratios.items() if ratio < 1)
        print(f"\n{title}: geometric mean {mean:.2f}x of {len(ratios)} cases, {len(losses)} losses")
        for ratio, case in losses:
            print(f"  {case:34} {ratio:.2f}x")


def sweep(api: str, records: int, options: argparse.Namespace) -> bool:
    """Print a table and its summary. False if engines disagree."""
    masters, peers = options.on, [peer for peer in PEERS[api] if peer in options.peers]
    columns = {engine: measure(engine, api, records, options) for engine in masters + peers}
    first = columns[masters[0]]
    with_growth = options.growth and records >= LEAST_FOR_GROWTH
    tenth = measure(masters[0], api, records // 10, options) if with_growth else {}
    growth = {case: first[case].seconds / figures.seconds for case, figures in tenth.items()}
    ratios: dict[str, dict[str, float]] = {master: {} for master in masters}
    print(f"\n{api.title()} API, {records:,} records from {options.start}, best of {options.runs}")
    headings = [f"{name} ms" for name in columns] + [f"{name} x" for name in masters] + ["growth"]
    print(f"{'':34}", *(f"{heading:>12}" for heading in headings))
    sound = True
    for case in first:
        row = {name: column[case] for name, column in columns.items() if case in column}
        if rivals := [row[peer].seconds for peer in peers if peer in row]:
            for master in masters:
                ratios[master][case] = min(rivals) / row[master].seconds
        cells = [f"{1000 * row[name].seconds:.2f}" if name in row else "" for name in columns]
        cells += [f"{of[case]:.2f}" if case in of else "" for of in [*ratios.values(), growth]]
        differ = [name for name, figures in row.items() if not agree(case, first[case], figures)]
        sound &= not differ
        notes = [f"{name} DIFFERS: {row[name].result} for {first[case].result}" for name in differ]
        print(f"{case:34}", *(f"{cell:>12}" for cell in cells), *notes)
    for master in masters:
        summarise(f"The best peer's time over Vonk's on {master}", ratios[master])
    if growth:
        steep = [f"{case} {ratio:.0f}x" for case, ratio in growth.items() if ratio > MOST_GROWTH]
        print(f"\nGrowth over {MOST_GROWTH}x at 10x the size: {', '.join(steep) or 'none'}")
    return sound


def parse_arguments() -> argparse.Namespace:
    def words(text: str) -> list[str]:
        return [word for word in text.split(",") if word]

    parser = argparse.ArgumentParser(prog="bench/sweep/run", description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("patterns", nargs="*", metavar="CASE", help="such as join/long, 'sort*' or '*/wide' (all)")
    add("--skip", type=words, default=[], help="cases to leave out, as patterns with commas")
    add("--list", action="store_true", help="print the cases' names")
    add("--api", choices=list(PEERS), help="only this one of Vonk's APIs")
    add("--records", type=words, default="1000,10000000", help="sizes (%(default)s)")
    add("--on", type=words, default="threads,processes", help="Vonk's executors (%(default)s)")
    add("--peers", type=words, default="duckdb,polars,spark", help="those to run (%(default)s)")
    add("--reuse", type=words, default=[], help="engines that keep their last run's figures")
    add("--start", choices=["file", "memory"], default="file", help="where inputs are (file)")
    add("--runs", type=int, default=2, help="runs of each, of which the best counts (%(default)s)")
    add("--no-growth", dest="growth", action="store_false", help="do not also run a tenth the size")
    options = parser.parse_args()

    def matches(case: str, patterns: list[str]) -> bool:
        return any(fnmatch(case, p if "/" in p else f"{p}/*") for p in patterns)

    chosen = [case for case in CASES if matches(case, options.patterns or ["*"])]
    options.cases = [case for case in chosen if not matches(case, options.skip)]
    unknown = set(options.on) - set(MASTERS) | set(options.peers) - {*PEERS["c"], *PEERS["python"]}
    unknown |= {p for p in options.patterns if not any(matches(case, [p]) for case in CASES)}
    unknown |= {size for size in options.records if not size.isdigit() or int(size) < 100}
    if unknown:
        parser.error(f"cannot use {', '.join(sorted(unknown))}")
    if not (options.on and options.cases and options.runs > 0):
        parser.error("there is nothing to run")
    return options


def main() -> int:
    options = parse_arguments()
    if options.list:
        print(*options.cases, sep="\n")
        return 0
    # Every engine gets the two cores that MASTERS gives Vonk and Spark.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    os.environ["PYSPARK_PYTHON"] = os.environ["PYSPARK_DRIVER_PYTHON"] = sys.executable
    print(describe_machine(options.peers))
    apis = [options.api] if options.api else list(PEERS)
    sound = [sweep(api, int(records), options) for api in apis for records in options.records]
    return 0 if all(sound) else 1


if __name__ == "__main__":
    sys.exit(main())
