"""A Node process that runs runtime.mjs under Lambda's limits of time, memory and open files."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

RUNTIME = Path(__file__).with_name("runtime.mjs")
MAX_OPEN_FILES = 1024
MEMORY_CHECK_SECONDS = 0.05


class SandboxError(Exception):
    """The process is gone. `error_type` is Lambda's name for why."""

    def __init__(self, error_type: str, message: str):
        super().__init__(message)
        self.error_type = error_type


class FunctionProcess:
    def __init__(self, variables: dict[str, str], memory_mb: int, log: Path):
        self._memory_bytes = memory_mb * 1024 * 1024
        self._channel, far_end = socket.socketpair()
        node = [os.environ["HIBANA_NODE"], *_runtime_flags(memory_mb), RUNTIME, str(far_end.fileno())]
        with far_end, log.open("ab") as output:
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", f'ulimit -n {MAX_OPEN_FILES}; exec "$@"', "sh", *node],
                cwd=variables["LAMBDA_TASK_ROOT"],
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[far_end.fileno()],
                # Its children freeze and die with it, and the kernel hangs up on a frozen group if LocalStack dies.
                process_group=0,
            )
        self.pid = self._process.pid
        self._unread = bytearray()
        self._killed = False

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def freeze(self) -> None:
        self._signal(signal.SIGSTOP)

    def thaw_and_send(self, message: dict, timeout_seconds: float) -> None:
        self._signal(signal.SIGCONT)
        # If the process is dead or stuck, `receive` reports it.
        with suppress(OSError):
            self._channel.settimeout(timeout_seconds)
            self._channel.sendall(f"{json.dumps(message)}\n".encode())

    def receive(self, timeout_seconds: float) -> tuple[str, bytes]:
        """Waits for one line, "OUTCOME JSON". Kills the process and raises if it passes a limit first."""
        deadline = time.monotonic() + timeout_seconds
        while b"\n" not in self._unread:
            if time.monotonic() > deadline:
                self.kill()
                raise SandboxError("Sandbox.Timedout", f"Task timed out after {timeout_seconds:.2f} seconds")
            self._unread += self._read_briefly()
            if self._resident_bytes() > self._memory_bytes:
                self.kill()
                raise SandboxError("Runtime.OutOfMemory", "Runtime exited with error: signal: killed")
        line, _, self._unread = self._unread.partition(b"\n")
        outcome, _, body = bytes(line).partition(b" ")
        return outcome.decode(), body

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self._killed = True
        self._process.wait()
        self._channel.close()

    def _read_briefly(self) -> bytes:
        try:
            self._channel.settimeout(MEMORY_CHECK_SECONDS)
            if data := self._channel.recv(1024 * 1024):
                return data
        except TimeoutError:
            if self.is_alive():
                return b""
        except OSError:
            pass
        self.kill()
        raise SandboxError("Runtime.ExitError", _describe_exit(self._process.returncode))

    def _resident_bytes(self) -> int:
        try:
            return psutil.Process(self.pid).memory_info().rss
        except psutil.Error:
            return 0

    def _signal(self, number: int) -> None:
        # Once the group is gone, its id may be given to another.
        if not self._killed:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, number)


def _runtime_flags(memory_mb: int) -> list[str]:
    """Lambda's Node runtime puts these on the command line, where they win over NODE_OPTIONS."""
    young_mb = memory_mb // 10
    return ["--expose-gc", f"--max-semi-space-size={young_mb // 2}", f"--max-old-space-size={memory_mb - young_mb}"]


def _describe_exit(status: int) -> str:
    if status == 0:
        return "Runtime exited without providing a reason"
    if status > 0:
        return f"Runtime exited with error: exit status {status}"
    return f"Runtime exited with error: signal: {signal.strsignal(-status).split(':')[0].lower()}"
