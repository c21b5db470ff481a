"""Simulates whether the false-alarm rate that a model was trained for holds on fresh rows."""

from typing import Any

import numpy as np

from server import Server
from workloads import to_csv

ALPHA = 0.05
BASES: dict[str, dict[str, Any]] = {
    "gaussian_bayes": {},
    "mlp": {"hidden": [64], "epochs": 400, "l2": 0, "learning_rate": 0.01},
    "pnn": {"spread": 0.3},
    "knn": {"k": 25, "weights": "distance"},
}


def table(random: np.random.Generator, rows: int) -> bytes:
    """A fifth of the rows are positive, and lie 2 deviations off in the first of ten columns."""
    x, y = random.normal(size=(rows, 10)), (random.random(rows) < 0.2).astype(int)
    x[:, 0] += 2 * y
    return to_csv(x, y)


def report(seed: int, size: float) -> None:
    random, trials = np.random.default_rng(seed), int(200 * size)
    print("| Base | Accuracy on its own rows | Mean false-alarm rate | Models within 5% | Mean power |")
    print("| --- | --- | --- | --- | --- |")
    with Server() as server:
        server.post("/v1/datasets?name=fresh", table(random, 50_000))
        datasets = [server.post("/v1/datasets", table(random, 2000))["id"] for _ in range(trials)]
        for algorithm, params in BASES.items():
            request = {"algorithm": algorithm, "params": params, "target": "y", "test": {"dataset": "fresh"}}
            plain = server.post("/v1/models?wait=3600", {**request, "dataset": datasets[0]})
            request["decision"] = {"positive": 1, "alpha": ALPHA}
            models = [server.post("/v1/models?wait=3600", {**request, "dataset": x}) for x in datasets]
            rates, powers = (
                np.array([model["metrics"]["test"][name] for model in models])
                for name in ("false_alarm_rate", "power")
            )
            own, within = plain["metrics"]["train"]["accuracy"], (rates <= ALPHA).mean()
            print(f"| `{algorithm}` | {own:.3f} | {rates.mean():.3f} | {within:.0%} | {powers.mean():.3f} |")
    print()
