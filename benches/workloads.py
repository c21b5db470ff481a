"""What is timed, and its data, made from a seed."""

import gzip
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

Array = np.ndarray[Any, Any]

FASHION = Path("/usr/share/datasets/fashion-mnist")


@dataclass
class Data:
    x: Array
    y: Array | None = None
    test_x: Array | None = None
    test_y: Array | None = None


@dataclass
class Workload:
    algorithm: str
    params: dict[str, Any]
    goal: float
    # Takes a seed and a factor for the number of rows.
    data: Callable[[int, float], Data]


def friedman(rows: int, columns: int, test_rows: int, classes: bool = True) -> Callable[[int, float], Data]:
    """Friedman's first function, with inputs of unit variance and the target perhaps cut into four classes."""

    def make(seed: int, size: float) -> Data:
        random, count = np.random.default_rng(seed), int(rows * size)
        u = random.random((count + int(test_rows * size), columns))
        value = (
            10 * np.sin(np.pi * u[:, 0] * u[:, 1]) + 20 * (u[:, 2] - 0.5) ** 2 + 10 * u[:, 3] + 5 * u[:, 4]
        )
        value += random.normal(size=len(u))
        y = np.digitize(value, np.quantile(value, [0.25, 0.5, 0.75])) if classes else value.astype(np.float32)
        x = ((u - 0.5) * 12**0.5).astype(np.float32)
        return Data(x[:count], y[:count], x[count:], y[count:])

    return make


def blobs(
    rows: int, columns: int, count: int, spread: float, test_rows: int = 0
) -> Callable[[int, float], Data]:
    """Blobs of unit variance, whose centres have the deviation `spread`."""

    def make(seed: int, size: float) -> Data:
        random, own = np.random.default_rng(seed), int(rows * size)
        centers, total = random.normal(size=(count, columns)) * spread, own + int(test_rows * size)
        x = centers[random.integers(count, size=total)] + random.normal(size=(total, columns))
        return Data(x[:own].astype(np.float32), test_x=x[own:].astype(np.float32) if test_rows else None)

    return make


def fashion(unit: float) -> Callable[[int, float], Data]:
    def read(name: str, header: int) -> Array:
        return np.frombuffer(
            gzip.decompress((FASHION / f"{name}-ubyte.gz").read_bytes()), np.uint8, offset=header
        )

    def make(seed: int, size: float) -> Data:
        x, test_x = (read(f"{part}-images-idx3", 16).reshape(-1, 784) for part in ("train", "t10k"))
        y, test_y = (read(f"{part}-labels-idx1", 8).astype(np.int64) for part in ("train", "t10k"))
        rows = np.random.default_rng(seed).permutation(len(x))[: int(len(x) * size)]
        return Data((x[rows] / unit).astype(np.float32), y[rows], (test_x / unit).astype(np.float32), test_y)

    return make


def mlp(hidden: list[int], epochs: int, batch_size: int) -> dict[str, Any]:
    # The rate and the penalty are scikit-learn's defaults.
    fixed = {"optimizer": "adam", "learning_rate": 0.001, "l2": 1e-4, "early_stopping": False}
    return {"hidden": hidden, "epochs": epochs, "batch_size": batch_size, **fixed}


WORKLOADS = {
    "mlp-small": Workload("mlp", mlp([32], 200, 32), 20, friedman(1000, 16, 2000)),
    "mlp-table": Workload("mlp", mlp([128, 64], 10, 256), 4, friedman(100_000, 50, 20_000)),
    "mlp-wide": Workload("mlp", mlp([256, 128], 3, 128), 1.5, fashion(255)),
    "kmeans": Workload(
        "kmeans", {"k": 64, "max_iterations": 50, "restarts": 1}, 4, blobs(500_000, 32, 64, 0.6)
    ),
    "knn-wide": Workload("knn", {"k": 5}, 1.5, fashion(1)),
    "knn-narrow": Workload("knn", {"k": 5}, 1, friedman(300_000, 5, 100_000)),
    "rbf": Workload("rbf", {"centers": 500, "spread": 3}, 3, friedman(100_000, 10, 20_000, classes=False)),
    "grnn": Workload("grnn", {"spread": 0.7}, 4, friedman(50_000, 8, 20_000, classes=False)),
    "gmdh": Workload("gmdh", {"keep": 10}, 3, friedman(50_000, 10, 20_000, classes=False)),
    "ward": Workload("agglomerative", {"linkage": "ward", "k": 10}, 8, blobs(15_000, 16, 10, 2)),
    "dbscan": Workload("dbscan", {"eps": 0.3, "min_points": 10}, 4, blobs(200_000, 3, 20, 6)),
    "som": Workload("som", {"width": 20, "height": 20, "epochs": 20}, 3, blobs(100_000, 32, 20, 2)),
}

# These have no goal but to be faster than scikit-learn, and stay out of the geometric mean.
OTHERS = {
    "single": Workload("agglomerative", {"linkage": "single", "k": 10}, 1, blobs(15_000, 16, 10, 2)),
    "average": Workload("agglomerative", {"linkage": "average", "k": 10}, 1, blobs(15_000, 16, 10, 2)),
    "divisive": Workload("divisive", {"method": "bisecting", "k": 10}, 1, blobs(100_000, 16, 10, 2)),
    "hdbscan": Workload("hdbscan", {"min_cluster_size": 25}, 1, blobs(30_000, 4, 10, 6)),
    "mixture": Workload("gaussian_mixture", {"k": 10, "tolerance": 1e-3}, 1, blobs(200_000, 16, 10, 1)),
}
# The algorithm, its parameters and the rows of its large table. A fifth as many rows are predicted.
RECOGNISERS: dict[str, tuple[str, dict[str, Any], int]] = {
    "perceptron": ("perceptron", {}, 1_000_000),
    "naive-bayes": ("naive_bayes", {}, 1_000_000),
    "qda": ("gaussian_bayes", {"covariance": "full", "shrinkage": 0}, 1_000_000),
    "lda": ("gaussian_bayes", {"covariance": "shared", "shrinkage": 0}, 1_000_000),
    "fisher": ("class_transform", {}, 1_000_000),
    "potential": ("potential", {"alpha": 0.05}, 100_000),
    "parzen": ("density", {"bandwidth": 0.3}, 100_000),
    "histogram": ("density", {"bins": 12, "range": [-12, 12]}, 1_000_000),
}
STATISTICAL = {
    f"{name}-{size}": Workload(
        algorithm,
        params,
        1,
        blobs(rows, 3, 5, 1.5, rows // 5) if algorithm == "density" else friedman(rows, 20, rows // 5),
    )
    for name, (algorithm, params, large) in RECOGNISERS.items()
    for size, rows in (("small", 1000), ("large", large))
}
EVERY = WORKLOADS | OTHERS | STATISTICAL


def to_csv(x: Array, y: Array | None = None) -> bytes:
    """Six decimals, which is about what `f32` holds."""
    frame = pl.DataFrame(x, schema=[f"x{column}" for column in range(x.shape[1])])
    if y is not None:
        frame = frame.with_columns(y=pl.Series(y))
    text: str = frame.write_csv(float_precision=0 if (x % 1 == 0).all() else 6)
    return text.encode()


def quality(data: Data, answers: Array) -> float:
    """Accuracy, R² or the median log density; or the share of the variance that clusters or classes explain."""
    if data.test_y is not None and answers.ndim == 2:
        return explained(answers, data.test_y)
    if data.test_y is None and data.test_x is not None:
        return float(np.median(answers))
    if data.test_y is not None and data.test_y.dtype.kind == "f":
        with np.errstate(over="ignore"):
            return float(1 - np.mean((answers - data.test_y) ** 2) / data.test_y.var())
    if data.test_y is not None:
        return float((answers == data.test_y).mean())
    return explained(data.x, answers)


def explained(x: Array, labels: Array) -> float:
    within = sum(
        x[labels == label].var(axis=0).sum() * (labels == label).sum() for label in np.unique(labels)
    )
    return float(1 - within / len(x) / x.var(axis=0, dtype=np.float64).sum())
