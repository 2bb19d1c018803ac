"""Write format_1.joblib and format_1.pickle. Run it with commit 1613d2a installed, and no other."""

import pickle
from pathlib import Path

import joblib
import numpy as np
from scipy import sparse
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.pipeline import make_pipeline

import pbnotes
from pbnotes import DALC, PBDA, PBGD3, FineTuner, GridVote, PivotScaler, ReverseValidationSearch
from pbnotes.baselines import CODA, DASVM
from pbnotes.datasets import make_rotated_moons


def record(model, rows):
    methods = ("predict", "decision_function", "predict_proba", "transform")
    fitted = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    values = {name: getattr(model, name, None) for name in fitted}
    return {
        "model": model,
        "rows": rows,
        "outputs": {name: getattr(model, name)(rows) for name in methods if hasattr(model, name)},
        "attributes": {k: v for k, v in values.items() if isinstance(v, np.ndarray | float | int)},
    }


def main():
    task = make_rotated_moons(20, n_source=24, n_target=16, n_test=10, random_state=0)
    X, y, domains = task.stacked()
    X, new, y = X + 2, task.X_test + 2, np.array(["no", "yes"])[y]
    labels = np.array(["no", "yes"])[task.y_test]
    models = {
        "PBGD3": PBGD3(),
        "PBGD3 original": PBGD3(loss="original", n_restarts=1, fit_intercept=False),
        "PBGD3 rbf": PBGD3(kernel="rbf"),
        "PBDA": PBDA(),
        "PBDA published": PBDA(1, 1, target_balance=None, fit_intercept=False),
        "PBDA rbf": PBDA(kernel="rbf", gamma=2, target_balance=0.5),
        "PBDA poly": PBDA(kernel="poly", degree=2, target_balance="source"),
        "PBDA callable": PBDA(kernel=laplacian_kernel, target_balance=0.5),
        "DALC": DALC(),
        "DASVM": DASVM(),
        "DASVM rbf": DASVM(kernel="rbf"),
        "CODA": CODA(),
        "PivotScaler": PivotScaler(),
        "search": ReverseValidationSearch(PBDA(), {"C": [1, 10]}, cv=2),
        "vote": GridVote(PBDA(), {"A": [1, 300, 1000]}),
        "pipeline vote": GridVote(make_pipeline(PivotScaler(), DALC()), {"dalc__C": [1, 3]}),
    }
    saved = {name: record(model.fit(X, y, domains), new) for name, model in models.items()}
    for name in ("PBDA", "PBDA rbf", "search"):
        saved[f"FineTuner of {name}"] = record(FineTuner(models[name]).fit(new, labels), new)
    gram = PBDA(kernel="precomputed", target_balance=0.5).fit(rbf_kernel(X), y, domains)
    saved["PBDA precomputed"] = record(gram, rbf_kernel(new, X))
    for model in PBDA(), DASVM(kernel="rbf"):
        model.fit(sparse.csr_array(X), y, domains)
        saved[f"{type(model).__name__} sparse"] = record(model, sparse.csr_array(new))
    contents = {
        "models": saved,
        "training": (X, y, domains),
        "certificate": pbnotes.certify(models["PBDA"], new, labels),
        "splitter": pbnotes.SourceKFold(domains, 2),
        "task": task,
    }
    joblib.dump(contents, Path(__file__).with_name("format_1.joblib"))
    Path(__file__).with_name("format_1.pickle").write_bytes(pickle.dumps(contents))


if __name__ == "__main__":
    main()
