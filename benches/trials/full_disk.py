"""Fills a small file system, from inside and from outside. Mounting one needs root, or `unshare -Urm`."""

import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from server import WORK, Server

from .tables import ROW, table, training


def check_full(server: Server, status: int, reply: bytes) -> None:
    assert (status, json.loads(reply)["code"]) == (507, "storage_full"), reply
    assert server.get("/v1/datasets/small/rows")["rows"]
    assert server.post("/v1/models/kept/predict", ROW)["predictions"]


def fill(path: Path) -> None:
    with contextlib.suppress(OSError), path.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def run(size: float) -> Iterator[str]:
    with tempfile.TemporaryDirectory(dir=WORK) as disk, contextlib.ExitStack() as stack:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], check=True)
        stack.callback(subprocess.run, ["umount", disk], check=True)
        server = stack.enter_context(Server(inside=Path(disk)))
        server.post("/v1/datasets?name=small", table(300))
        server.post("/v1/models?wait=60", training("small", name="kept"))

        stored = 0
        while (outcome := server.call("POST", "/v1/datasets?name=large", table(400_000)))[0] == 201:
            stored += 1
        check_full(server, *outcome)
        server.send("DELETE", "/v1/datasets/large@1")
        server.send("DELETE", "/v1/datasets/large@2")
        server.post("/v1/datasets?name=large", table(400_000))
        yield f"64 MiB took {stored} uploads of 6.4 MiB and refused the next; deleting made room again"

        slow = training("large", algorithm="mlp", params={"epochs": 5})
        running = server.post("/v1/models", slow)
        server.settle()
        fill(Path(disk, "filler"))
        check_full(server, *server.call("POST", "/v1/datasets", table(300)))
        check_full(server, *server.call("POST", "/v1/models", training("small")))
        Path(disk, "filler").unlink()
        ended = server.get(f"/v1/jobs/{running['job']}?wait=120")["status"]
        assert ended in ("succeeded", "failed"), ended
        assert server.post("/v1/models?wait=60", training("small"))["status"] == "succeeded"
        yield "with no byte free, writes got 507, and reads and predictions went on; no restart was needed"
