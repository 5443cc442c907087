"""Gives each tenant its own warm environments.

LocalStack's own assignment ignores tenants, and two races in it fail concurrent invokes with a 500.
"""

from contextlib import contextmanager, suppress

from invoke_rules import current_tenant
from localstack.services.lambda_.invocation.assignment import AssignmentService
from localstack.services.lambda_.invocation.execution_environment import InvalidStatusException


def install() -> None:
    AssignmentService.get_environment = _get_environment


@contextmanager
def _get_environment(service, version_manager_id, function_version, _provisioning_type):
    pool = service.environments[version_manager_id]
    environment = _reserve_idle(pool)
    if environment is None:
        environment = service.start_environment(version_manager_id, function_version)
        # Reserved before it joins the pool, where another invoke could take it.
        environment.reserve()
        pool[environment.id] = environment
    try:
        yield environment
    finally:
        # Deleting a function stops its environments, even in mid-invoke.
        with suppress(InvalidStatusException):
            environment.release()


def _reserve_idle(pool):
    # A copy, since other invokes add to the pool meanwhile.
    for environment in list(pool.values()):
        if environment.runtime_executor.tenant == current_tenant.get():
            with suppress(InvalidStatusException):
                environment.reserve()
                return environment
    return None
