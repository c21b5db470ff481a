"""Tables and requests that the trials share."""

import functools
import random
from typing import Any

ENDLESS = {"algorithm": "mlp", "params": {"hidden": [256, 256], "epochs": 10_000_000}}
ROW = {"rows": [{"a": 0.3, "b": 0.6}]}


@functools.cache
def table(rows: int) -> bytes:
    """The same for the same number of rows, and with numbers that cannot be packed."""
    numbers = random.Random(rows)
    pairs = ((numbers.random(), numbers.random()) for _ in range(rows))
    return ("a,b,kind\n" + "".join(f"{a},{b},{'up' if a > b else 'down'}\n" for a, b in pairs)).encode()


def training(dataset: str, **more: object) -> dict[str, Any]:
    return {"dataset": dataset, "algorithm": "naive_bayes", "target": "kind", **more}
