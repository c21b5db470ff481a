"""Fifty clients of ten users mix every call."""

import json
import random
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from server import Client, Server

from .tables import ROW, table, training

USERS = [f"user{at}" for at in range(10)]
FITS: list[dict[str, Any]] = [
    {},
    {"algorithm": "knn"},
    {"algorithm": "linear", "decision": {"reject": 0.3}},
    {"algorithm": "mlp", "params": {"epochs": 5}},
    {"algorithm": "kmeans", "params": {"k": 3}},
]


class Visitor:
    """Users have several clients each, which delete and share the same things under each other."""

    def __init__(self, client: Client, admin: Client, seed: int) -> None:
        self.client, self.admin, self.choose = client, admin, random.Random(seed)
        self.statuses: Counter[int] = Counter()

    def call(self, method: str, path: str, body: object = None, by: Client | None = None) -> dict[str, Any]:
        key = str(self.choose.random()) if method == "POST" and self.choose.random() < 0.3 else None
        status, reply = (by or self.client).call(method, path, body, key)
        self.statuses[status] += 1
        assert status < 500, f"{method} {path}: {reply!r}"
        return dict(json.loads(reply)) if status < 300 and reply.startswith(b"{") else {}

    def some(self, kind: str) -> dict[str, Any]:
        """One of the newest. Own ones past the twentieth are deleted, so that the store stays the same size."""
        items = self.call("GET", f"/v1/{kind}?limit=40").get("items", [])
        for item in items[20:22]:
            for alias in item.get("aliases", []):
                self.call("DELETE", f"/v1/models/{item['id']}/aliases/{alias}")
            self.call("DELETE", f"/v1/{kind}/{item['id']}")
        return dict(self.choose.choice(items[:20] or [{"id": "none", "job": "none"}]))

    def with_dataset(self) -> None:
        self.call("POST", "/v1/datasets?name=rows&tags=a", table(self.choose.choice([50, 500, 5000, 30_000])))
        dataset = self.some("datasets")["id"]
        for rest in ("", "/rows?limit=20", "/separability?target=kind", "/shares"):
            if self.choose.random() < 0.3:
                self.call("GET", f"/v1/datasets/{dataset}{rest}")
        self.call("PATCH", f"/v1/datasets/{dataset}", {"tags": ["b"]})
        self.share(f"/v1/datasets/{dataset}")

    def with_job(self) -> None:
        request = training(self.some("datasets")["id"], name="model", **self.choose.choice(FITS))
        job = self.call("POST", f"/v1/models?wait={self.choose.choice([0, 5])}", request).get("job")
        if self.choose.random() < 0.3:
            self.call("POST", f"/v1/jobs/{job}/cancel")
        self.call("GET", f"/v1/jobs/{job}{self.choose.choice(['', '/events', '?wait=1'])}")
        self.call("GET", "/v1/jobs?limit=10")

    def with_model(self) -> None:
        model = f"/v1/models/{self.some('models')['id']}"
        for _ in range(5):
            self.call("POST", f"{model}/predict", ROW)
        self.call("GET", model + self.choose.choice(["", "/details", "/curves", "/clusters", "/assignments"]))
        self.call("PUT", f"{model}/aliases/production")
        self.call("POST", "/v1/models/model@production/predict", table(500))
        evaluation = self.call("POST", f"{model}/evaluations?wait=5", table(500)).get("id")
        self.call("GET", f"{model}/evaluations")
        self.call(self.choose.choice(["GET", "DELETE"]), f"/v1/evaluations/{evaluation}")
        self.call("GET", "/v1/models?sort=-accuracy&limit=5")
        self.share(model)

    def share(self, path: str) -> None:
        if self.choose.random() < 0.2:
            user = self.choose.choice([*USERS, "everyone"])
            self.call("POST", f"{path}/shares", {"user": user})
            time.sleep(0.2)
            self.call("DELETE", f"{path}/shares/{user}")

    def with_account(self) -> None:
        token = self.call("POST", "/v1/tokens", {"scope": "predict", "model": "model"})
        self.call("POST", "/v1/models/model/predict", ROW, Client(self.client.url, token.get("token", "")))
        self.call("DELETE", f"/v1/tokens/{token.get('id')}")
        self.call("GET", self.choose.choice(["/v1/me", "/v1/audit", "/v1/tokens", "/v1/algorithms"]))
        self.call("POST", "/v1/cluster", {"params": {"k": 2}, "rows": [[1], [2], [9]]})
        guest = self.call("POST", "/v1/users", {"name": f"guest{self.choose.randrange(5)}"}, self.admin)
        self.call("POST", "/v1/datasets", table(500), Client(self.client.url, guest.get("token", "")))
        self.call("PATCH", f"/v1/users/{guest.get('id')}", {"disabled": True}, self.admin)
        self.call("DELETE", f"/v1/users/{guest.get('id')}", by=self.admin)
        self.call("GET", self.choose.choice(["/metrics", "/v1/users"]), by=self.admin)

    def work(self, until: float) -> Counter[int]:
        while time.monotonic() < until:
            self.choose.choice([self.with_dataset, self.with_job, self.with_model, self.with_account])()
        return self.statuses


def run(size: float) -> Iterator[str]:
    seconds = 600 * size
    with Server() as server, ThreadPoolExecutor(50) as pool:
        users, until = [server.add_user(name) for name in USERS], time.monotonic() + seconds
        clients = [pool.submit(Visitor(users[at % 10], server, at).work, until) for at in range(50)]
        memory = []
        for _ in range(10):
            time.sleep(seconds / 10)
            memory.append(round(server.megabytes("VmRSS")))
        statuses = sum((client.result() for client in clients), Counter[int]())
        assert not (errors := server.logged(b"ERROR", b"locked", b"panic")), errors[:5]
        yield f"{statuses.total():,} requests in {seconds:.0f} s, by status {dict(sorted(statuses.items()))}"
        yield f"megabytes in use, at each tenth of the time: {memory}"
