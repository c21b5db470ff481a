"""Runs nginx with the configuration in deploy/, and sends a large upload, a stream and a long wait through its TLS."""

import json
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from server import HERE, Server

from .tables import ENDLESS, table, training

LONG_WAIT = 65


def configure(folder: Path, port: int, upstream: str) -> None:
    keys = ["-keyout", "key.pem", "-out", "certificate.pem", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=trial", *keys]
    subprocess.run(make, cwd=folder, check=True, capture_output=True)
    site = (HERE.parent / "deploy" / "nginx.conf").read_text()
    site = site.replace("443", f"127.0.0.1:{port}").replace("http://127.0.0.1:8080", upstream)
    spools = "".join(f"{x}_temp_path {x}; " for x in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    site = site.replace("/etc/ssl/trainyard", str(folder))
    main = f"daemon off; pid nginx.pid; events {{}} http {{ access_log off; {spools} {site} }}"
    (folder / "nginx.conf").write_text(main)


def exercise(server: Server, folder: Path, url: str, size: float) -> Iterator[str]:
    curl = [
        "curl",
        "-sSN",
        "--compressed",
        "--cacert",
        f"{folder}/certificate.pem",
        "-H",
        f"@{folder}/admin-auth",
    ]
    header, rows = table(100_000).split(b"\n", 1)
    megabytes = (folder / "large.csv").write_bytes(header + b"\n" + rows * int(120 * size)) / 1e6
    upload = [*curl, "--retry-connrefused", "--retry", "3", "-X", "POST", "-T", f"{folder}/large.csv"]
    start, stored = time.perf_counter(), json.loads(subprocess.check_output([*upload, f"{url}/v1/datasets"]))
    assert stored["rows"] == 100_000 * int(120 * size), stored
    yield f"an upload of {megabytes:.0f} MB took {time.perf_counter() - start:.1f} s"
    with (folder / "large.csv").open("ab") as file:
        file.truncate(3 << 30)
    assert json.loads(subprocess.check_output([*upload, f"{url}/v1/datasets"]))["code"] == "too_large"
    yield "one of 3 GiB got trainyard's own refusal"

    server.post("/v1/datasets?name=rows", table(300))
    job, start = server.post("/v1/models", training("rows", **ENDLESS))["job"], time.perf_counter()
    with subprocess.Popen([*curl, f"{url}/v1/jobs/{job}/events"], stdout=subprocess.PIPE) as stream:
        assert stream.stdout and stream.stdout.readline()
        first = time.perf_counter() - start
        waited = json.loads(subprocess.check_output([*curl, f"{url}/v1/jobs/{job}?wait={LONG_WAIT}"]))
        server.post(f"/v1/jobs/{job}/cancel")
        assert waited["status"] == "running" and b"event: end" in stream.stdout.read()
    yield f"a stream's first event came after {first:.2f} s; it and a wait lasted {LONG_WAIT} s"


def run(size: float) -> Iterator[str]:
    with Server() as server:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            folder, port = Path(server.directory.name), probe.getsockname()[1]
        configure(folder, port, server.url)
        with subprocess.Popen(["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"]) as nginx:
            try:
                yield from exercise(server, folder, f"https://127.0.0.1:{port}", size)
            finally:
                nginx.terminate()
