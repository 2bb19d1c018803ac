"""Opening models saved in format 1, which named each class by the file that held it then.

The `__setstate__` of `GaussianVote` and of `CODA` mend the two attributes that have changed since.
`baselines._base` must go on importing `Rescaling`, which it held.
"""

import sys
from importlib import import_module
from types import ModuleType

_PUBLIC_MODULE = {
    "pbnotes": ("certificates", "estimators", "model_selection", "pivots", "prior", "vote"),
    "pbnotes.base": ("feature_maps", "kernels"),
}


def open_format_1() -> None:
    """Let pickle find the classes of those files in their public modules."""
    for public, files in _PUBLIC_MODULE.items():
        for file in files:
            alias = sys.modules[f"pbnotes.{file}"] = ModuleType(f"pbnotes.{file}")
            names = import_module(public).__all__
            vars(alias).update({name: getattr(sys.modules[public], name) for name in names})
