"""Schemathesis on every operation, and absurd values for every numeric parameter."""

import json
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from server import Client, Server

from .tables import table, training

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
# Most requests name things that exist, so that they get past the first look-up.
SETTINGS = """
headers = {{ Authorization = "Bearer {token}" }}

[dictionaries.references]
values = ["rows", "model", "model@1", "model@2", "clusters", "model@production"]
[dictionaries.ids]
values = {ids}
[dictionaries.users]
values = ["guest", "everyone"]

[parameters]
"path.reference" = {{ dictionary = "references", probability = 0.8 }}
"path.id" = {{ dictionary = "ids", probability = 0.8 }}
"path.user" = {{ dictionary = "users", probability = 0.5 }}
"query.wait" = "1"
"""


def schemathesis(server: Server, size: float) -> str:
    ids = []
    for request in (training("rows", name="model"), training("rows", name="model", algorithm="knn")):
        ids.append(server.post("/v1/models?wait=60", request)["job"])
    server.post("/v1/models?wait=60", training("rows", name="clusters", algorithm="agglomerative"))
    ids.append(server.post("/v1/models/model/evaluations?wait=60", {"dataset": "rows"})["id"])
    server.send("PUT", "/v1/models/model@1/aliases/production")
    server.add_user("guest")
    Path(server.directory.name, "schemathesis.toml").write_text(
        SETTINGS.format(token=server.token, ids=json.dumps(ids))
    )
    command = ["schemathesis", "run", f"{server.url}/openapi.yaml", f"--checks={CHECKS}", "--seed=0"]
    command += [f"--max-examples={int(100 * size)}", "--suppress-health-check=all", "--request-timeout=30"]
    cases = []
    # Deleting comes last, or it would leave the others nothing to work on.
    for part in ("--exclude-method=DELETE", "--include-method=DELETE"):
        done = subprocess.run(
            [*command, part], cwd=server.directory.name, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stdout + done.stderr
        cases += [line.strip() for line in done.stdout.splitlines() if re.search(r"\d+ generated", line)]
    return f"Schemathesis found nothing: {'; '.join(cases)}"


def absurd_requests(client: Client) -> Iterator[dict[str, Any]]:
    for algorithm in client.get("/v1/algorithms")["items"]:
        target = "b" if algorithm["tasks"] == ["regression"] else "kind"
        for name, schema in algorithm["params"]["properties"].items():
            types = json.dumps(schema.get("type", ""))
            for size in (1_000_000_000, 10**18, 1e308, -1e9):
                if "array" in types or "integer" in types or "number" in types:
                    params = {name: [size] if "array" in types else size}
                    yield training("rows", algorithm=algorithm["name"], target=target, params=params)


def run(size: float) -> Iterator[str]:
    with Server() as server:
        server.post("/v1/datasets?name=rows", table(200))
        refused, harmless, slowest = 0, 0, 0.0
        for request in absurd_requests(server):
            start = time.perf_counter()
            status, reply = server.call("POST", "/v1/models?wait=10", request)
            assert status in (201, 422) and b'"internal"' not in reply, (request, status, reply[:300])
            refused, harmless = refused + (status == 422), harmless + (status == 201)
            slowest = max(slowest, time.perf_counter() - start)
        yield f"absurd values: {refused} refused, {harmless} harmless, and none took over {slowest:.1f} s"
        yield schemathesis(server, size)
        assert not (errors := server.logged(b"ERROR", b"panic")), errors[:5]
