"""Times start-up and lists with ten models stored, and with ten thousand."""

import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from server import Client, Server

from .tables import table, training

PATHS = [
    "/v1/models?limit=10",
    "/v1/models?limit=10&sort=-accuracy",
    "/v1/models?limit=10&sort=name",
    "/v1/models?limit=10&tag=first",
    "/v1/models?limit=10&tag=any",
    "/v1/models?limit=10&dataset=rows",
    "/v1/models?limit=10&search=none",
    "/v1/models/model",
    "/v1/jobs?limit=10",
    "/v1/datasets",
]


def milliseconds(client: Client, path: str) -> float:
    times = []
    for _ in range(50):
        start = time.perf_counter()
        client.send("GET", path)
        times.append(1e3 * (time.perf_counter() - start))
    return statistics.median(times)


def measure(server: Server, stranger: str) -> dict[str, float]:
    starts = []
    for _ in range(5):
        server.stop()
        server.start()
        starts.append(1e3 * server.start_up)
    others = {"another user's empty list": milliseconds(Client(server.url, stranger), PATHS[0])}
    return {"start-up": statistics.median(starts)} | {x: milliseconds(server, x) for x in PATHS} | others


def run(size: float) -> Iterator[str]:
    with Server() as server, ThreadPoolExecutor(4) as pool:

        def store(count: int, tags: list[str]) -> None:
            requests = (training("rows", name="model", seed=seed, tags=tags) for seed in range(count))
            list(pool.map(lambda request: server.post("/v1/models?wait=60", request), requests))

        stranger, count = server.add_user("stranger").token, int(10_000 * size)
        server.post("/v1/datasets?name=rows", table(100))
        store(10, ["any", "first"])
        few = measure(server, stranger)
        store(count - 10, ["any"])
        for what, many in measure(server, stranger).items():
            yield f"{what}: {few[what]:.1f} ms with 10 models, {many:.1f} ms with {count:,}"
