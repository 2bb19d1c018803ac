"""What the benchmark scripts share."""

import argparse
import multiprocessing
import platform
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd

from pbnotes.datasets import Task

RESULTS = Path(__file__).parents[1] / "book" / "results"
Row = dict[str, Any]
#: Yields the rows of a table. If told to be small, it yields a few of them, or smaller cases.
Work = Callable[[bool], Iterable[Row]]

#: Each domain is a source once and a target once.
TIMED_TASKS = (
    ("books", "dvd"),
    ("dvd", "electronics"),
    ("electronics", "kitchen"),
    ("kitchen", "books"),
)


def error(model: Any, task: Task) -> float:
    return float((model.predict(task.X_test) != task.y_test).mean())


def processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.machine()


def some(cases: Iterable, small: bool) -> list:
    return list(cases)[: 1 if small else None]


def _table(work: Work, small: bool) -> pd.DataFrame:
    return pd.DataFrame(work(small))


def main(script: str, description: str | None, works: list[Work]) -> None:
    """Run the works named on the command line, and write SCRIPT_WORK.csv for each."""
    by_name = {work.__name__: work for work in works}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("works", nargs="*", help=f"any of {', '.join(by_name)}; by default, all")
    parser.add_argument("--small", type=Path, metavar="FOLDER", help="a trial run, written there")
    arguments = parser.parse_args()
    if unknown := set(arguments.works) - set(by_name):
        parser.error(f"unknown works: {', '.join(sorted(unknown))}")
    for name in arguments.works or by_name:
        # A fresh process has its own peak of memory, and skada's global settings end with it.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
            table = child.submit(_table, by_name[name], arguments.small is not None).result()
        path = (arguments.small or RESULTS) / f"{script}_{name}.csv"
        table.to_csv(path, index=False, float_format="%.5g")
        print(f"{path.name}: {len(table)} rows", flush=True)
