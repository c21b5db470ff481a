"""The release binary on a fresh data directory, and a client for it."""

import http.client
import json
import signal
import subprocess
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any, Self

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"
BINARY = HERE.parent / "target" / "release" / "trainyard"


class Client:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url, token

    def call(self, method: str, path: str, body: object = None, key: str | None = None) -> tuple[int, bytes]:
        """The status and the body of the reply. `key` is an Idempotency-Key."""
        headers = {"Authorization": f"Bearer {self.token}"} | ({"Idempotency-Key": key} if key else {})
        content = body if body is None or isinstance(body, bytes | str) else json.dumps(body)
        with closing(http.client.HTTPConnection(self.url.removeprefix("http://"))) as connection:
            connection.request(method, path, content, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def send(self, method: str, path: str, body: object = None) -> bytes:
        status, answer = self.call(method, path, body)
        if status >= 400:
            raise RuntimeError(answer.decode())
        return answer

    def get(self, path: str) -> dict[str, Any]:
        return dict(json.loads(self.send("GET", path)))

    def post(self, path: str, body: object = None) -> dict[str, Any]:
        return dict(json.loads(self.send("POST", path, body)))

    def add_user(self, name: str) -> "Client":
        return Client(self.url, self.post("/v1/users", {"name": name})["token"])


class Server(Client):
    """Its own requests are the admin's."""

    def __init__(self, *flags: str, inside: Path = WORK) -> None:
        # Not the system's temporary folder, which may be in memory and make saving look free.
        WORK.mkdir(exist_ok=True)
        self.directory = tempfile.TemporaryDirectory(dir=inside)
        self.command = [str(BINARY), "--listen", "127.0.0.1:0", "--data-dir", self.directory.name, *flags]
        self.log = WORK / f"{Path(self.directory.name).name}.log"

    def start(self) -> None:
        start = time.perf_counter()
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=subprocess.PIPE, stderr=log, text=True)
        assert self.process.stdout
        self.url = self.process.stdout.readline().split()[-1]
        self.auth = Path(self.directory.name, "admin-auth").read_text().strip()
        self.token = self.auth.split()[-1]
        self.send("GET", "/readyz")
        self.start_up = time.perf_counter() - start

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        self.process.send_signal(how)
        self.process.communicate()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self.directory.cleanup()
        self.log.unlink()

    def logged(self, *words: bytes) -> list[bytes]:
        """The lines of the log so far that hold any of `words`."""
        return [line for line in self.log.read_bytes().splitlines() if any(word in line for word in words)]

    def megabytes(self, field: str) -> float:
        """VmRSS is the memory in use, and VmHWM its peak."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(f"{field}:")[1].split()[0]) * 1024 / 1e6

    def cpu_ticks(self) -> int:
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().split()
        return int(fields[13]) + int(fields[14])

    def settle(self) -> None:
        """Waits until the database's log is folded in, so that no later clock pays for earlier work."""
        while Path(self.directory.name, "trainyard.db-wal").stat().st_size:
            time.sleep(0.1)
