"""One user queues 500 fits that never end. Another trains and predicts meanwhile."""

import statistics
import time
from collections.abc import Iterator

from server import Server

from .tables import ENDLESS, ROW, table, training


def run(size: float) -> Iterator[str]:
    with Server() as server:
        greedy, modest = server.add_user("greedy"), server.add_user("modest")
        for user in (greedy, modest):
            user.post("/v1/datasets?name=rows", table(5000))
        while greedy.call("POST", "/v1/models", training("rows", **ENDLESS))[0] == 202:
            pass
        queued = len(greedy.get("/v1/jobs?status=queued&limit=1000")["items"])

        start = time.perf_counter()
        model = modest.post("/v1/models?wait=60", training("rows", name="own", algorithm="linear"))
        assert model["status"] == "succeeded"
        yield f"behind {queued} queued jobs, another user's first was done in {time.perf_counter() - start:.2f} s"

        waits = []
        for _ in range(int(2000 * size)):
            time.sleep(0.005)
            start = time.perf_counter()
            modest.send("POST", "/v1/models/own/predict", ROW)
            waits.append(1e3 * (time.perf_counter() - start))
        steps = statistics.quantiles(waits, n=100)
        yield f"one-row predictions meanwhile: median {steps[49]:.1f} ms, 99th percentile {steps[98]:.1f} ms"
