"""The release binary on a fresh data directory, and a client for it."""

import http.client
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, Self

HERE = Path(__file__).resolve().parent
WORK = HERE / ".work"
BINARY = HERE.parent / "target" / "release" / "trainyard"


class Server:
    def __enter__(self) -> Self:
        # Not the system's temporary folder, which may be in memory and make saving look free.
        WORK.mkdir(exist_ok=True)
        self.directory = tempfile.TemporaryDirectory(dir=WORK)
        command = [str(BINARY), "--listen", "127.0.0.1:0", "--data-dir", self.directory.name]
        start = time.perf_counter()
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        assert self.process.stdout
        self.url = self.process.stdout.readline().split()[-1]
        self.auth = Path(self.directory.name, "admin-auth").read_text().strip()
        self.send("GET", "/readyz")
        self.start_up = time.perf_counter() - start
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.communicate()
        self.directory.cleanup()

    def send(self, method: str, path: str, body: object = None) -> bytes:
        connection = http.client.HTTPConnection(self.url.removeprefix("http://"))
        content = body if body is None or isinstance(body, bytes | str) else json.dumps(body)
        connection.request(method, path, content, {"Authorization": self.auth.split(": ")[1]})
        reply = connection.getresponse()
        answer = reply.read()
        connection.close()
        if reply.status >= 400:
            raise RuntimeError(answer.decode())
        return answer

    def post(self, path: str, body: object = None) -> dict[str, Any]:
        return dict(json.loads(self.send("POST", path, body)))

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
