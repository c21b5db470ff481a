"""Kills the server at random moments, and compares what it then holds with what it had acknowledged."""

import contextlib
import http.client
import json
import random
import signal
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from server import Server

from .tables import ROW, table, training

# The last is stored in more than one transaction.
SIZES = [50, 300, 2000, 40_000, 2_200_000]
FITS: list[dict[str, object]] = [{}, {"algorithm": "knn"}, {"algorithm": "mlp", "params": {"epochs": 30}}]
DAMAGE = """
    SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check <> 'ok'
    UNION ALL SELECT 'a broken key in ' || "table" FROM pragma_foreign_key_check
    UNION ALL SELECT 'a wrong count of storage' FROM users
        WHERE storage <> (SELECT total(bytes) FROM blobs WHERE attached AND owner = seq)
    UNION ALL SELECT 'a blob that nothing holds' FROM blobs
        WHERE attached AND id NOT IN (SELECT blob FROM items WHERE blob IS NOT NULL)
"""


@dataclass
class Ledger:
    """One client's view. What it was deleting when the server died is in neither `alive` nor `deleted`."""

    tag: str
    alive: set[str] = field(default_factory=set)
    deleted: set[str] = field(default_factory=set)
    cancelled: set[str] = field(default_factory=set)
    answers: dict[str, object] = field(default_factory=dict)
    acknowledged: int = 0

    def act(self, server: Server, choose: random.Random) -> None:
        datasets, models = (sorted(x for x in self.alive if kind in x) for kind in ("datasets", "models"))
        luck = choose.random()
        if len(self.alive) > 12 or (luck < 0.2 and self.alive):
            self.delete(server, choose.choice(datasets + models))
        elif luck < 0.45 or not datasets:
            rows = choose.choices(SIZES, [30, 30, 30, 9, 1])[0]
            made = server.post(f"/v1/datasets?tags={self.tag}&description={rows}", table(rows))
            self.alive.add(f"/v1/datasets/{made['id']}")
        else:
            self.train(server, server.get(choose.choice(datasets)), choose)
        self.acknowledged += 1

    def delete(self, server: Server, path: str) -> None:
        self.alive.remove(path)
        status, _ = server.call("DELETE", path)
        assert status in (204, 409), status
        (self.deleted if status == 204 else self.alive).add(path)

    def train(self, server: Server, dataset: dict[str, object], choose: random.Random) -> None:
        fit = choose.choice(FITS) if int(str(dataset["rows"])) <= 2000 else {}
        model = server.post("/v1/models", training(str(dataset["id"]), tags=[self.tag], **fit))
        path = f"/v1/models/{model['id']}"
        self.alive.add(path)
        if choose.random() < 0.4 and server.call("POST", f"/v1/jobs/{model['job']}/cancel")[0] == 200:
            self.cancelled.add(path)
        elif choose.random() < 0.5 and server.get(f"{path}?wait=60")["status"] == "succeeded":
            self.answers[path] = server.post(f"{path}/predict", ROW)["probabilities"]

    def work(self, server: Server, seed: float) -> None:
        choose = random.Random(seed)
        with contextlib.suppress(OSError, http.client.HTTPException):
            while True:
                self.act(server, choose)

    def audit(self, server: Server) -> None:
        shown = {
            f"/v1/{kind}/{item['id']}": item
            for kind in ("datasets", "models")
            for item in server.get(f"/v1/{kind}?tag={self.tag}&limit=1000")["items"]
        }
        assert self.alive <= shown.keys(), f"lost: {self.alive - shown.keys()}"
        assert not self.deleted & shown.keys(), "a deletion was undone"
        self.alive = set(shown)
        for path, item in shown.items():
            if "datasets" in path:
                file, rows = table(int(item["description"])), int(item["description"])
                last = server.get(f"{path}/rows?offset={rows - 1}")["rows"]
                assert [x["a"] for x in last] == [float(file[-200:].splitlines()[-1].split(b",")[0])], path
                continue
            model = server.get(f"{path}?wait=120")
            was_interrupted = (model["error"] or {}).get("code") == "interrupted"
            assert model["status"] in ("succeeded", "cancelled") or was_interrupted, model
            assert path not in self.cancelled or model["status"] == "cancelled", model
            if model["status"] == "succeeded" or path in self.answers:
                answer = json.loads(server.send("POST", f"{path}/predict", ROW))["probabilities"]
                assert self.answers.setdefault(path, answer) == answer, path


def run(size: float) -> Iterator[str]:
    rounds, choose, ledgers = int(200 * size), random.Random(0), [Ledger(f"client{at}") for at in range(4)]
    for rows in SIZES:
        table(rows)
    with Server() as server, ThreadPoolExecutor(len(ledgers)) as pool:
        for done in range(1, rounds + 1):
            clients = [pool.submit(ledger.work, server, choose.random()) for ledger in ledgers]
            time.sleep(choose.uniform(0, 0.7))
            server.stop(signal.SIGKILL)
            for client in clients:
                client.result()
            server.start()
            # Some rounds go straight on, so that the next kill can fall on the recovery.
            if done == rounds or choose.random() < 0.8:
                for ledger in ledgers:
                    ledger.audit(server)
                address = f"file:{server.directory.name}/trainyard.db?mode=ro"
                with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
                    assert not (damage := database.execute(DAMAGE).fetchall()), damage
        again = sum(job["attempts"] > 1 for job in server.get("/v1/jobs?limit=1000")["items"])
        assert not (errors := server.logged(b"ERROR", b"panic")), errors
    changes = sum(ledger.acknowledged for ledger in ledgers)
    yield f"{rounds} kills, {changes:,} acknowledged calls, none lost; {again} of the last jobs ran again"
