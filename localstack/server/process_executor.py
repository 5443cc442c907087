"""A Lambda executor for LocalStack that runs each environment as a Node process, with no Docker."""

import json
import os
import shutil
import tempfile
import time
from pathlib import Path

import request_log
from function_process import FunctionProcess, SandboxError
from invoke_rules import current_tenant
from localstack.services.lambda_.invocation.lambda_models import InvocationResult
from localstack.services.lambda_.invocation.plugins import RuntimeExecutorPlugin
from localstack.services.lambda_.invocation.runtime_executor import RuntimeExecutor

MAX_RESPONSE_BYTES = 6 * 1024 * 1024 + 100
MAX_LOG_BYTES = 256 * 1024
INIT_SECONDS = 10


class ProcessExecutorPlugin(RuntimeExecutorPlugin):
    name = "process"

    def load(self, *args, **kwargs):
        return ProcessExecutor


class ProcessExecutor(RuntimeExecutor):
    """One execution environment. Its temporary folder outlives a crashed process, as /tmp does on Lambda."""

    def __init__(self, id, function_version):
        super().__init__(id, function_version)
        self.tenant = current_tenant.get()
        self._config = function_version.config
        self._name = function_version.id.function_name
        self._folder = Path(tempfile.gettempdir(), f"environment-{id}")
        self._log = self._folder / "output.log"
        self._variables: dict[str, str] = {}
        self._process: FunctionProcess | None = None

    @classmethod
    def prepare_version(cls, function_version) -> None:
        function_version.config.code.prepare_for_execution()

    @classmethod
    def cleanup_version(cls, function_version) -> None:
        """LocalStack removes the unzipped code itself."""

    def start(self, env_vars) -> None:
        """The first invoke starts the process, because Lambda reports a failed init as that invoke's error."""
        (self._folder / "tmp").mkdir(parents=True)
        self._variables = {
            "PATH": os.environ["PATH"],
            "LANG": "en_US.UTF-8",
            "AWS_EC2_METADATA_DISABLED": "true",
            **{name: str(value) for name, value in env_vars.items()},
            "LAMBDA_TASK_ROOT": str(self._config.code.get_unzipped_code_location()),
            "TMPDIR": str(self._folder / "tmp"),
        }
        request_log.function_by_access_key[env_vars["AWS_ACCESS_KEY_ID"]] = self._name

    def stop(self) -> None:
        if self._process:
            self._process.kill()
        shutil.rmtree(self._folder, ignore_errors=True)

    def invoke(self, payload) -> InvocationResult:
        request_id = payload["invoke-id"]
        self._log.write_bytes(b"")
        try:
            failed, body = self._run(payload)
        except SandboxError as error:
            failed, body = True, _error(error.error_type, f"RequestId: {request_id} Error: {error}")
        if len(body) > MAX_RESPONSE_BYTES:
            message = f"Response payload size exceeded maximum allowed payload size ({MAX_RESPONSE_BYTES} bytes)."
            failed, body = True, _error("Function.ResponseSizeTooLarge", message)
        logs = f"START RequestId: {request_id}\n{self.get_logs()}END RequestId: {request_id}\n"
        return InvocationResult(request_id=request_id, payload=body, is_error=failed, logs=logs)

    def _run(self, payload) -> tuple[bool, bytes]:
        cold = not (self._process and self._process.is_alive())
        if cold:
            if self._process:
                self._process.kill()
            self._process = FunctionProcess(self._variables, self._config.memory_size, self._log)
        process = self._process
        request_log.record(kind="invocation", functionName=self._name, tenantId=self.tenant, pid=process.pid, cold=cold)

        outcome, body = process.receive(INIT_SECONDS + self._config.timeout) if cold else ("ready", b"")
        if outcome == "ready":
            process.thaw_and_send(
                {
                    "event": payload["payload"],
                    "awsRequestId": payload["invoke-id"],
                    "invokedFunctionArn": payload["invoked-function-arn"],
                    "tenantId": self.tenant,
                    "deadlineMs": int((time.time() + self._config.timeout) * 1000),
                },
                self._config.timeout,
            )
            outcome, body = process.receive(self._config.timeout)

        if outcome == "crashed":
            process.kill()
        else:
            process.freeze()
        return outcome != "returned", body

    def get_logs(self) -> str:
        try:
            with self._log.open("rb") as log:
                log.seek(max(0, log.seek(0, os.SEEK_END) - MAX_LOG_BYTES))
                return log.read().decode(errors="replace")
        except FileNotFoundError:
            return ""

    def get_address(self) -> str:
        return "127.0.0.1"

    def get_endpoint_from_executor(self) -> str:
        return "127.0.0.1"

    def get_runtime_endpoint(self) -> str:
        """There is no HTTP runtime API: the process talks over a socket pair."""
        return ""


def _error(error_type: str, message: str) -> bytes:
    return json.dumps({"errorType": error_type, "errorMessage": message}).encode()
