"""Appends a JSON line to the file in HIBANA_REQUEST_LOG for each invocation and each S3 request."""

import json
import os

from localstack.aws import handlers
from localstack.utils.aws.request_context import extract_access_key_id_from_auth_header

# Every environment has its own credentials, which tell whose request it is.
function_by_access_key: dict[str, str] = {}

_file = os.open(os.environ["HIBANA_REQUEST_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)


def install() -> None:
    handlers.run_custom_response_handlers.append(_record_s3_request)


def record(**entry) -> None:
    present = {name: value for name, value in entry.items() if value is not None}
    os.write(_file, f"{json.dumps(present)}\n".encode())


def _record_s3_request(_chain, context, response) -> None:
    """Runs before the response is sent, so a client that has its answer finds the line."""
    if not context.operation or context.service.service_name != "s3" or context.is_internal_call:
        return
    parameters = context.service_request or {}
    record(
        kind="s3",
        operation=context.operation.name,
        bucket=parameters.get("Bucket"),
        key=parameters.get("Key", parameters.get("Prefix", "")),
        keys=[each["Key"] for each in parameters["Delete"]["Objects"]] if "Delete" in parameters else None,
        range=parameters.get("Range"),
        status=response.status_code,
        bytes=_object_bytes(context, response),
        functionName=function_by_access_key.get(extract_access_key_id_from_auth_header(context.request.headers)),
    )


def _object_bytes(context, response) -> int:
    if response.status_code >= 300:
        return 0
    if context.operation.name == "GetObject":
        return response.content_length or 0
    if context.operation.name in ("PutObject", "UploadPart"):
        return int(context.request.headers.get("x-amz-decoded-content-length", context.request.content_length or 0))
    return 0
