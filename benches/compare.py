"""Times trainyard over HTTP beside its peers, and prints Markdown tables."""

import argparse
import json
from statistics import geometric_mean

import numpy as np

import alarms
import formats
import service
from peers import PEERS
from server import Server
from timing import best_of_three, in_own_process
from workloads import EVERY, OTHERS, STATISTICAL, WORKLOADS, quality, to_csv


def time_peer(name: str, peer: str, seed: int, size: float) -> tuple[float, float]:
    data = EVERY[name].data(seed, size)
    seconds, answers = best_of_three(PEERS[name][peer](data, EVERY[name].params))
    return seconds, quality(data, answers)


def time_trainyard(name: str, seed: int, size: float) -> tuple[float, float]:
    workload = EVERY[name]
    data = workload.data(seed, size)
    request = {
        "dataset": "train",
        "algorithm": workload.algorithm,
        "params": workload.params,
        "target": None if data.y is None else "y",
        "preprocess": {"scale": "none"},
        "test": {"method": "none"},
    }
    with Server() as server:
        server.post("/v1/datasets?name=train", to_csv(data.x, data.y))
        if data.test_x is not None:
            server.post("/v1/datasets?name=test", to_csv(data.test_x))

        def work() -> bytes:
            model = server.post("/v1/models?wait=3600", request)["id"]
            if data.test_x is None:
                return server.send("GET", f"/v1/models/{model}/assignments")
            return server.send("POST", f"/v1/models/{model}/predict", {"dataset": "test"})

        seconds, reply = best_of_three(work, server.settle)
    return seconds, quality(data, np.array(json.loads(reply)["predictions"]))


def compare(names: list[str], seed: int, size: float) -> None:
    print("| Workload | trainyard | Fastest peer | Ratio | Goal | Our quality | Peer's quality |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    ratios = []
    for name in names:
        ours, our_quality = time_trainyard(name, seed, size)
        (theirs, their_quality), peer = min(
            (in_own_process(time_peer, name, x, seed, size), x) for x in PEERS[name]
        )
        ratios.append(theirs / ours)
        cells = [
            name,
            f"{ours:#.3g} s",
            f"{peer}, {theirs:#.3g} s",
            f"{ratios[-1]:.1f}×",
            f"{EVERY[name].goal}×",
        ]
        print("|", " | ".join([*cells, f"{our_quality:.3f}", f"{their_quality:.3f}"]), "|", flush=True)
    print(f"\nGeometric mean: {geometric_mean(ratios):.1f}×\n")


def main() -> None:
    everything = [*EVERY, "alarms", "service", "formats"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=everything, help="default: all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=float, default=1, help="a factor for the number of rows")
    options = parser.parse_args()
    names = options.names or everything
    for table in (WORKLOADS, OTHERS, STATISTICAL):
        if workloads := [name for name in names if name in table]:
            compare(workloads, options.seed, options.size)
    if "alarms" in names:
        alarms.report(options.seed, options.size)
    if "service" in names:
        service.report(options.seed, options.size)
    if "formats" in names:
        formats.report(options.seed, options.size)


if __name__ == "__main__":
    main()
