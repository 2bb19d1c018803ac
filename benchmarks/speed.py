"""Time pbnotes and its rivals side by side: python -m benchmarks.speed [WORK ...]

Writes the tables that book/back/benchmarks.ipynb shows. Run it on an otherwise idle machine.
"""

import os
import resource
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.preprocessing import normalize
from sklearn.svm import SVC, LinearSVC

from benchmarks.recipe import PaperRecipe
from benchmarks.shared import TIMED_TASKS, Row, error, main, processor, some
from pbnotes import DALC, PBDA, PBGD3, certify, stack_domains
from pbnotes.baselines import SelfTraining
from pbnotes.datasets import (
    Task,
    fetch_amazon,
    fetch_embedded_reviews,
    load_table,
    make_rotated_moons,
)
from pbnotes.experiments import AS_PUBLISHED, amazon_searches, moons_pbda_search


def reviews(source: str, target: str) -> Task:
    """Load a task with rows of unit norm, so that no method's time includes that step."""
    task = fetch_amazon(source, target)
    names = ("X_source", "X_target", "X_test")
    return replace(task, **{name: normalize(getattr(task, name)) for name in names})


def seconds(call: Callable[[], Any]) -> float:
    """Return the median wall time of up to 15 calls, stopping once they have taken 3 seconds."""
    times: list[float] = []
    while len(times) < 15 and sum(times) < 3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def timed_fits(case: str, task: Task, source_only: dict, adaptive: dict) -> Iterator[Row]:
    X, y, sample_domain = task.stacked()
    for method, model in (source_only | adaptive).items():
        if method in source_only:
            fit = partial(model.fit, task.X_source, task.y_source)
        else:
            fit = partial(model.fit, X, y, sample_domain=sample_domain)
        row = {"case": case, "method": method, "seconds": seconds(fit), "error": error(model, task)}
        machine = f"{processor()}, {os.cpu_count()} cores"
        yield row | {"objective": getattr(model, "objective_", None), "machine": machine}


def amazon(small: bool) -> Iterator[Row]:
    source_only = {"LinearSVC": LinearSVC(), "logistic": LogisticRegression(), "PBGD3()": PBGD3()}
    adaptive = {
        "paper's recipe": PaperRecipe(C=10, A=3),
        "PBDA as published": PBDA(C=10, A=3, **AS_PUBLISHED),
        "PBDA()": PBDA(),
        "PBDA(tol=0.01)": PBDA(tol=0.01),
        "SelfTraining()": SelfTraining(),
        "DALC()": DALC(),
    }
    for source, target in some(TIMED_TASKS, small):
        yield from timed_fits(f"{source}→{target}", reviews(source, target), source_only, adaptive)


def moons(small: bool) -> Iterator[Row]:
    adaptive = {
        "paper's recipe": PaperRecipe(C=10, A=3, kernel="rbf", gamma=2),
        "PBDA as published": PBDA(C=10, A=3, kernel="rbf", gamma=2, **AS_PUBLISHED),
        "PBDA()": PBDA(kernel="rbf", gamma=2),
    }
    for angle in some((10, 20, 30, 40, 50), small):
        task = make_rotated_moons(angle, random_state=1)
        yield from timed_fits(f"{angle}°", task, {"SVC": SVC(C=10, gamma=2)}, adaptive)


def skada(small: bool) -> Iterator[Row]:
    """skada needs dense rows, so the reviews are the 5,000 columns of the counts variant."""
    from skada import CORAL, DASVMClassifier, SubspaceAlignment

    task = make_rotated_moons(30, random_state=1)
    adaptive = {
        "PBDA()": PBDA(kernel="rbf", gamma=2),
        "skada CORAL": CORAL(SVC(C=10, gamma=2)),
        "skada subspace alignment": SubspaceAlignment(SVC(C=10, gamma=2)),
        "skada DASVM": DASVMClassifier(SVC(C=1, gamma=2), k=15),
    }
    yield from timed_fits("moons", task, {}, adaptive)

    if small:
        return
    task = fetch_amazon("dvd", "electronics", variant="counts")
    yield from timed_fits("reviews", task, {"LinearSVC": LinearSVC()}, {"PBDA()": PBDA()})
    dense = Task(
        *(part.toarray() if sparse.issparse(part) else part for part in vars(task).values())
    )
    adaptive = {
        "skada CORAL": CORAL(LinearSVC()),
        "skada subspace alignment": SubspaceAlignment(LinearSVC(), n_components=100),
        "skada DASVM": DASVMClassifier(LinearSVC(), k=100, max_iter=10),
    }
    yield from timed_fits("reviews", dense, {}, adaptive)


def search(small: bool) -> Iterator[Row]:
    """The searches of Tables 1 and 2, for PBDA as published."""
    searches = {
        "moons": (make_rotated_moons(random_state=1), moons_pbda_search()),
        "reviews": (reviews("dvd", "electronics"), amazon_searches()["PBDA"]),
    }
    for case, (task, model) in some(searches.items(), small):
        method = f"{len(ParameterGrid(model.param_grid))} settings"
        yield from timed_fits(case, task, {}, {method: model})


def blended(X: Any, y: np.ndarray, size: int, rng: np.random.Generator) -> tuple[Any, np.ndarray]:
    """Make synthetic rows: each keeps half the words of two real reviews of one class."""
    labels = np.arange(size) % 2
    by_class = np.array([np.flatnonzero(y == label) for label in (0, 1)])
    first, second = by_class[labels, rng.integers(by_class.shape[1], size=(2, size))]
    rows = sparse.csr_array(X[first] + X[second])
    rows.data *= rng.random(rows.nnz) < 0.5
    rows.eliminate_zeros()
    return rows, labels


def rows(small: bool) -> Iterator[Row]:
    for source, target in some(TIMED_TASKS, small):
        real, rng = fetch_amazon(source, target, variant="counts"), np.random.default_rng(0)
        for size in some((4_000, 40_000, 400_000), small):
            X_target, _ = blended(real.X_target, real.y_target, size // 2, rng)
            data = stack_domains(*blended(real.X_source, real.y_source, size // 2, rng), X_target)
            model, X = PBDA(), data[0]
            tracemalloc.start()
            PBDA(tol=0.1).fit(*data)  # Tracing is slow, and the peak comes before the solve.
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            yield {
                "case": f"{source}→{target}",
                "method": "PBDA()",
                "rows": size,
                "seconds": seconds(partial(model.fit, *data)),
                "error": error(model, real),
                "objective": model.objective_,
                "iterations": model.n_iter_,
                "input_mb": (X.data.nbytes + X.indices.nbytes + X.indptr.nbytes) / 1e6,
                "peak_mb": peak / 1e6,
            }


def dense(small: bool) -> Iterator[Row]:
    """Dense rows: a table, and embeddings that are real but few."""
    cases = {
        "loans": partial(load_table, "loans"),
        "embedded reviews": partial(fetch_embedded_reviews, "dvd", "kitchen"),
    }
    source_only = {"logistic": LogisticRegression(max_iter=1000), "PBGD3()": PBGD3()}
    for case, load in some(cases.items(), small):
        yield from timed_fits(
            case, load(), source_only, {"PBDA()": PBDA(), "SelfTraining()": SelfTraining()}
        )


def kernel(small: bool) -> Iterator[Row]:
    """Peaks are the whole process's, and never fall, so the smaller case comes first."""
    side = 50_000
    for noise_columns in some((0, 8), small):
        task = make_rotated_moons(n_source=side, n_target=side, random_state=1)
        rng = np.random.default_rng(0)
        task = Task(
            *(
                np.c_[part, rng.normal(0, 0.2, (len(part), noise_columns))]
                if part.ndim == 2
                else part
                for part in vars(task).values()
            )
        )
        model = PBDA(kernel="rbf")
        (row,) = timed_fits(f"moons in {2 + noise_columns} columns", task, {}, {"PBDA()": model})
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024  # In KiB, on Linux.
        factor = {"rank": len(model.support_), "kernel_error": model.kernel_error_}
        row["unadapted"] = error(PBGD3(kernel="rbf").fit(task.X_source, task.y_source), task)
        yield row | factor | {"rows": 2 * side, "peak_mb": peak / 1e6}


def other(small: bool) -> Iterator[Row]:
    text, points = fetch_amazon("dvd", "electronics"), make_rotated_moons(n_test=100_000)
    linear, rbf = PBDA().fit(*text.stacked()), PBDA(kernel="rbf").fit(*points.stacked())
    python = partial(subprocess.run, check=True)
    calls = {
        "predict 1 review": partial(linear.predict, text.X_test[:1]),
        "predict 2,000 reviews": partial(linear.predict, text.X_test),
        "predict 100,000 points, RBF": partial(rbf.predict, points.X_test),
        "certify on 500 reviews": partial(certify, linear, text.X_test[:500], text.y_test[:500]),
        "load a tf-idf task": fetch_amazon,
        "load a counts task": partial(fetch_amazon, variant="counts"),
        "start Python, import pbnotes": partial(python, [sys.executable, "-c", "import pbnotes"]),
        "start Python, import sklearn.svm": partial(
            python, [sys.executable, "-c", "import sklearn.svm"]
        ),
    }
    for case, call in list(calls.items())[: 2 if small else None]:
        positives = call().sum() if case.startswith("predict") else None
        yield {"case": case, "seconds": seconds(call), "positives": positives}


if __name__ == "__main__":
    main("speed", __doc__, [amazon, moons, dense, skada, search, rows, kernel, other])
