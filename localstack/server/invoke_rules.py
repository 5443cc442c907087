"""Checks that Lambda makes before it runs a function and LocalStack does not: payload size and tenant ids."""

from contextvars import ContextVar

from localstack.aws import handlers
from localstack.aws.api.lambda_ import InvalidParameterValueException, RequestTooLargeException
from localstack.services.lambda_.api_utils import get_function_name
from localstack.services.lambda_.resource_providers.aws_lambda_function import LambdaFunctionProvider
from localstack.utils.patch import patch

MAX_REQUEST_BYTES = 6 * 1024 * 1024

# A synchronous invoke runs on its request's thread, from this module's handler down to the executor.
current_tenant: ContextVar[str | None] = ContextVar("current_tenant", default=None)

# LocalStack drops TenancyConfig, so it is kept here, by function name.
_isolates_tenants: dict[str, bool] = {}


def install() -> None:
    handlers.serve_custom_service_request_handlers.append(_inspect_request)

    @patch(LambdaFunctionProvider.create)
    def create_from_template(create, provider, request):
        event = create(provider, request)
        _note_tenancy(request.desired_state)
        return event


def _inspect_request(_chain, context, _response) -> None:
    if context.service_operation == ("lambda", "CreateFunction"):
        _note_tenancy(context.service_request)
    elif context.service_operation == ("lambda", "Invoke"):
        _check_invoke(context)


def _note_tenancy(function: dict) -> None:
    _isolates_tenants[function["FunctionName"]] = "TenancyConfig" in function


def _check_invoke(context) -> None:
    if (context.request.content_length or 0) > MAX_REQUEST_BYTES:
        raise RequestTooLargeException(
            f"Request must be smaller than {MAX_REQUEST_BYTES} bytes for the InvokeFunction operation"
        )

    tenant = context.service_request.get("TenantId")
    isolated = _isolates_tenants.get(get_function_name(context.service_request["FunctionName"], context))
    if isolated is True and not tenant:
        raise InvalidParameterValueException("The function has tenant isolation: give a tenant ID.", Type="User")
    if isolated is False and tenant:
        raise InvalidParameterValueException("The function has no tenant isolation: give no tenant ID.", Type="User")
    current_tenant.set(tenant)
