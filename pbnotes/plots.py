"""The book's figure style, and the plots that its chapters share."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import matplotlib.pyplot as plt
import narwhals.stable.v2 as nw
import numpy as np
from matplotlib.axes import Axes
from matplotlib.rcsetup import cycler
from numpy.typing import ArrayLike
from scipy import sparse

from pbnotes._utils.domains import check_sample_domain
from pbnotes._utils.labels import known_positions, read_labels
from pbnotes._utils.rows import n_rows, wrapped
from pbnotes._utils.types import Matrix

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9",
)  # fmt: skip
GREY = "#8C8C8C"


def use_style() -> None:
    """Make matplotlib draw in the book's style."""
    mpl.rcParams.update(
        {
            "axes.prop_cycle": cycler(color=[BLUE, ORANGE, GREEN, RED, PURPLE, SKY]),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "axes.titlesize": 10,
            "figure.constrained_layout.use": True,
            "figure.dpi": 110,
            "figure.figsize": (6.4, 3.6),
            "font.size": 10,
            "legend.fontsize": 9,
            "legend.frameon": False,
            "lines.linewidth": 1.8,
        }
    )


def _plain(text: object) -> str:
    """Keep matplotlib from reading a user's dollar signs as a formula."""
    return str(text).replace("$", r"\$")


def _domains(model: Any, X: Matrix, y: ArrayLike, sample_domain: ArrayLike | None) -> list[tuple]:
    """Return the mask, colour and name of the source negatives, the positives and the target."""
    labels, missing = read_labels(y, n_rows(X))
    is_source = (
        ~missing if sample_domain is None else check_sample_domain(sample_domain, len(labels)) >= 0
    )
    positions = np.full(len(labels), -1)
    positions[is_source] = known_positions(model.classes_, labels[is_source], is_source.sum())
    groups = [
        (positions == position, colour, f"source, class {_plain(label)}")
        for position, (label, colour) in enumerate(zip(model.classes_, (BLUE, ORANGE), strict=True))
    ]
    return groups if is_source.all() else [*groups, (~is_source, GREY, "target, unlabelled")]


def plot_boundary(
    model: Any,
    X: Matrix,
    y: ArrayLike,
    sample_domain: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a fitted model's decision boundary over rows with two columns.

    `X, y, sample_domain` are as for `fit`. Target rows are grey, and their `y` is not used.
    Call `ax.legend()` to name the points.
    """
    points = np.asarray(X.toarray() if sparse.issparse(X) else X, dtype=float)
    if points.ndim != 2 or points.shape[1] != 2:
        raise ValueError(
            f"A boundary can be drawn for two columns only; X has shape {points.shape}."
        )
    ax = ax or plt.gca()
    pad = 0.1 * np.ptp(points, axis=0)
    u, v = np.meshgrid(*np.linspace(points.min(axis=0) - pad, points.max(axis=0) + pad, 120).T)
    grid = np.column_stack([u.ravel(), v.ravel()])
    names = frame.columns if isinstance(frame := wrapped(X), nw.DataFrame) else None
    if names is not None:
        grid = nw.from_dict(
            dict(zip(names, grid.T, strict=True)), backend=frame.implementation
        ).to_native()
    margins = model.decision_function(grid)
    margins = margins.reshape(u.shape)
    ax.contourf(u, v, margins, levels=[-np.inf, 0, np.inf], colors=[BLUE, ORANGE], alpha=0.12)
    ax.contour(u, v, margins, levels=[0], colors="black", linewidths=1.2)
    for (rows, colour, name), marker in zip(
        _domains(model, X, y, sample_domain), "o^x", strict=False
    ):
        xs, ys = points[rows].T
        ax.scatter(xs, ys, s=9, color=colour, marker=marker, linewidths=0.7, label=name)
    xlabel, ylabel = ("$x_1$", "$x_2$") if names is None else map(_plain, names)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    return ax


def plot_margins(
    model: Any,
    X: Matrix,
    y: ArrayLike,
    sample_domain: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw histograms of a fitted model's margins: each source class, and the target.

    `X, y, sample_domain` are as for `fit`, and the target rows' `y` is not used. Each domain's
    bars add up to 1. A target that sits on one side of 0 has collapsed into one class.
    """
    ax = ax or plt.gca()
    margins, groups = model.decision_function(X), _domains(model, X, y, sample_domain)
    edges = np.histogram_bin_edges(margins, 50)
    m = groups[0][0].sum() + groups[1][0].sum()
    for rows, colour, name in groups:
        heights = np.histogram(margins[rows], edges)[0]
        if colour == GREY:
            ax.stairs(heights / rows.sum(), edges, color="black", linewidth=1.4, label=name)
        else:
            ax.stairs(heights / m, edges, color=colour, fill=True, alpha=0.6, label=name)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set(xlabel="margin", ylabel="share of the domain")
    return ax


def plot_bound_terms(
    x: ArrayLike,
    terms: Mapping[str, ArrayLike],
    truth: ArrayLike | None = None,
    *,
    truth_label: str = "bounded quantity",
    colours: Sequence[str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Stack the named terms of a bound in a bar at each `x`, and dash the quantity it bounds."""
    ax = ax or plt.gca()
    positions = np.atleast_1d(np.asarray(x, dtype=float))
    width = 0.8 * min(np.diff(np.unique(positions)), default=1)
    bottom = np.zeros(len(positions))
    for index, (name, heights) in enumerate(terms.items()):
        colour = colours[index] if colours else f"C{index}"
        ax.bar(positions, heights, width, bottom, color=colour, label=name)
        bottom = bottom + np.asarray(heights)
    if truth is not None:
        ax.plot(positions, truth, "k.--", linewidth=1.2, label=truth_label)
    return ax
