"""Runs LocalStack on a free loopback port until standard input closes.

Usage: serve.py STATE_FOLDER. The port is the only line on standard output.
"""

import os
import shutil
import signal
import socket
import sys
import threading
import warnings
from contextlib import suppress
from functools import partialmethod

import psutil
import typing_extensions

ENVIRONMENTS_PER_CORE = 16
# An idle worker takes about 100 MB, so at this rate the workers leave over half of the memory free.
BYTES_PER_ENVIRONMENT = 256 * 1024 * 1024


def fitting_concurrency() -> int:
    """Each environment is a process on this machine, so an account's usual 1,000 would exhaust it."""
    by_cores = ENVIRONMENTS_PER_CORE * psutil.cpu_count()
    return max(8, min(by_cores, psutil.virtual_memory().total // BYTES_PER_ENVIRONMENT))


def configure(state_folder: str, port: int) -> None:
    """LocalStack reads these when it is first imported."""
    address = f"127.0.0.1:{port}"
    os.environ.update(
        GATEWAY_LISTEN=address,
        LOCALSTACK_HOST=address,
        FILESYSTEM_ROOT=state_folder,
        SERVICES="s3,lambda,cloudformation,iam,sts,ssm,logs,events,secretsmanager",
        LAMBDA_LIMITS_CONCURRENT_EXECUTIONS=os.environ.get("HIBANA_LOCALSTACK_CONCURRENCY") or str(fitting_concurrency()),
        LAMBDA_LIMITS_MINIMUM_UNRESERVED_CONCURRENCY="1",
        EAGER_SERVICE_LOADING="1",
        CFN_NO_WAIT_ITERATIONS="0",
        LAMBDA_RUNTIME_EXECUTOR="process",
        # DISABLE_EVENTS alone does not stop every call home.
        DISABLE_EVENTS="1",
        API_ENDPOINT=f"http://{address}/_localstack/nowhere",
        ANALYTICS_API=f"http://{address}/_localstack/nowhere",
        SKIP_SSL_CERT_DOWNLOAD="1",
        AWS_EC2_METADATA_DISABLED="true",
        DNS_ADDRESS="0",
        OVERRIDE_IN_DOCKER="0",
        DOCKER_CMD="false",
    )


def serve_only_on(listener: socket.socket) -> None:
    """Left alone, LocalStack listens on every interface, whatever GATEWAY_LISTEN says."""
    from twisted.internet import endpoints, reactor

    def adopt(_endpoint, factory):
        reactor.adoptStreamPort(listener.fileno(), socket.AF_INET, factory)

    listener.setblocking(False)
    endpoints.TCP4ServerEndpoint.listen = adopt


def deploy_without_pauses() -> None:
    from localstack.services.cloudformation.resource_provider import ResourceProviderExecutor
    from localstack.services.cloudformation.v2 import provider

    # The CDK command sleeps for seconds whenever it finds a stack in progress, so finish before replying.
    provider.start_worker_thread = lambda operation: operation()
    # LocalStack sleeps for a second whenever it finds a resource in progress.
    ResourceProviderExecutor.deploy_loop = partialmethod(ResourceProviderExecutor.deploy_loop, sleep_time=0.05)


def exit_when_input_closes(state_folder: str) -> None:
    """The pipe closes however the launcher ends. Nothing here is worth LocalStack's slow orderly shutdown."""
    sys.stdin.buffer.read()
    for child in psutil.Process().children():
        with suppress(OSError):
            os.killpg(child.pid, signal.SIGKILL)
    shutil.rmtree(state_folder, ignore_errors=True)
    os._exit(0)


def main(state_folder: str) -> None:
    threading.Thread(target=exit_when_input_closes, args=[state_folder], daemon=True).start()

    # Clients can connect from now on, so they start up while LocalStack does.
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    port = listener.getsockname()[1]
    print(port, flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    configure(state_folder, port)
    # LocalStack imports this from `warnings`, where Python 3.12 lacks it.
    warnings.deprecated = typing_extensions.deprecated

    import environment_pools
    import invoke_rules
    import request_log
    from localstack.runtime.main import main as run_localstack

    serve_only_on(listener)
    deploy_without_pauses()
    environment_pools.install()
    invoke_rules.install()
    request_log.install()
    run_localstack()


if __name__ == "__main__":
    main(sys.argv[1])
