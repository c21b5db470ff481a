"""The service's own goals: uploads, one-row predictions, cancelling and starting. Needs Linux."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from server import HERE, WORK, Server
from timing import best_of_three, in_own_process
from workloads import friedman, to_csv

Finding = tuple[str, str, str]

ENDLESS_FIT = {"dataset": "rows", "algorithm": "mlp", "target": "y"} | {
    "params": {"hidden": [512, 512], "epochs": 1_000_000, "batch_size": 512}
}


def time_polars(path: Path) -> float:
    return best_of_three(lambda: pl.read_csv(path).write_parquet(path.with_suffix(".parquet")))[0]


def start_up() -> Iterator[Finding]:
    with Server() as server:
        yield "Start-up to ready, on a new directory", f"{server.start_up:.3f} s", "under 0.1 s"
        yield "Idle memory", f"{server.megabytes('VmRSS'):.0f} MB", "under 30 MB"


def time_upload(path: Path) -> tuple[float, float]:
    """The seconds that a fresh server takes, and its peak megabytes."""
    with Server() as server:
        command = [
            "curl",
            "-sSf",
            "-H",
            f"@{server.directory.name}/admin-auth",
            "-X",
            "POST",
            "-T",
            str(path),
        ]
        start = time.perf_counter()
        subprocess.run([*command, f"{server.url}/v1/datasets"], check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start, server.megabytes("VmHWM")


def upload(seed: int, size: float) -> Iterator[Finding]:
    data, path = friedman(210_000, 50, 0)(seed, size), WORK / "upload.csv"
    megabytes = path.write_bytes(to_csv(data.x, data.y)) / 1e6
    runs = [time_upload(path) for _ in range(3)]
    polars = in_own_process(time_polars, path)
    path.unlink()
    path.with_suffix(".parquet").unlink()
    yield (
        f"Upload of {megabytes:.0f} MB of CSV",
        f"{min(runs)[0]:.3f} s",
        f"polars to Parquet: {polars:.3f} s",
    )
    yield "Its peak memory", f"{max(run[1] for run in runs) / megabytes:.1f}× the file", "under 3×"


def rate(url: str, auth: str, body: str | None = None) -> float:
    script = WORK / "wrk.lua"
    script.write_text(f'wrk.method = "POST"\nwrk.body = [==[{body}]==]\n' if body else "")
    output = subprocess.check_output(["wrk", "-t1", "-c32", "-d5s", "-s", script, "-H", auth, url], text=True)
    assert "Non-2xx" not in output, output
    return float(re.findall(r"Requests/sec:\s*(\S+)", output)[0])


def fastapi_rate(body: str) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "uvicorn", "fastapi_peer:app", f"--port={port}", "--no-access-log"]
    workers = os.cpu_count() or 1
    environment = os.environ | {"OMP_NUM_THREADS": "1", "WEB_CONCURRENCY": str(workers)}
    with subprocess.Popen(command, cwd=HERE, env=environment, stderr=subprocess.PIPE, text=True) as peer:
        assert peer.stderr
        ready = (line for line in peer.stderr if "startup complete" in line)
        try:
            for _ in range(workers):
                next(ready)
            return rate(f"http://127.0.0.1:{port}/predict", "Authorization: Bearer peer", body)
        finally:
            peer.terminate()


def one_row(seed: int) -> Iterator[Finding]:
    data, path = friedman(20_000, 30, 0)(seed, 1), "/v1/models/small/predict"
    body = json.dumps({"rows": [{f"x{at}": round(float(value), 6) for at, value in enumerate(data.x[0])}]})
    peer = fastapi_rate(body)
    with Server() as server:
        server.post("/v1/datasets?name=rows", to_csv(data.x, data.y))
        server.post(
            "/v1/models?wait=60", ENDLESS_FIT | {"name": "small", "params": {"hidden": [64], "epochs": 5}}
        )
        server.settle()
        health, ours = rate(f"{server.url}/healthz", server.auth), rate(server.url + path, server.auth, body)
        ratios = f"{ours / health:.2f} of `/healthz`, {ours / peer:.0f}× FastAPI"
        yield "One-row predictions, 32 connections", f"{ours:,.0f} a second: {ratios}", "0.4, 10×"

        job, waits = server.post("/v1/models", ENDLESS_FIT)["job"], []
        for _ in range(1000):
            time.sleep(0.005)
            start = time.perf_counter()
            server.send("POST", path, body)
            waits.append(time.perf_counter() - start)
        yield (
            "Their 99th percentile while a fit fills the cores",
            f"{np.quantile(waits, 0.99) * 1e3:.1f} ms",
            "under 10 ms",
        )

        start = time.perf_counter()
        server.post(f"/v1/jobs/{job}/cancel")
        while True:
            freed, ticks = time.perf_counter(), server.cpu_ticks()
            time.sleep(0.05)
            if server.cpu_ticks() == ticks:
                break
        yield "Cancel, until the cores are free", f"{freed - start:.3f} s", "under 0.2 s"


def report(seed: int, size: float) -> None:
    print("| Service | Measured | Goal |\n| --- | --- | --- |")
    for findings in (start_up(), upload(seed, size), one_row(seed)):
        for finding in findings:
            print("|", " | ".join(finding), "|", flush=True)
