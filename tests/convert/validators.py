"""Each provider's own description of a request. They raise on one that does not fit."""

from collections.abc import Iterator
from functools import cache

import botocore.session
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming
from botocore.validate import validate_parameters
from google.genai import types as genai
from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming
from pydantic import TypeAdapter

adapter = cache(TypeAdapter)


def forced(value):
    """Pydantic checks an `Iterable` field only as it is read."""
    if isinstance(value, dict):
        return {key: forced(inner) for key, inner in value.items()}
    return [forced(inner) for inner in value] if isinstance(value, list | Iterator) else value


def typed_dict(kind):
    def validate(request):
        if forced(adapter(kind).validate_python(request)) != request:
            raise ValueError("the request has a field that the SDK does not know")

    return validate


def gemini(request):
    for content in request["contents"]:
        genai.Content.model_validate(content)
    fields = {key: value for key, value in request.items() if key not in ("model", "contents")}
    genai.GenerateContentConfig.model_validate(fields.pop("generationConfig", {}) | fields)


@cache
def converse():
    service = botocore.session.get_session().get_service_model("bedrock-runtime")
    return service.operation_model("Converse").input_shape


VALIDATORS = {
    "anthropic": typed_dict(MessageCreateParamsNonStreaming),
    "openai-chat": typed_dict(CompletionCreateParamsNonStreaming),
    "openai-responses": typed_dict(ResponseCreateParamsNonStreaming),
    "gemini": gemini,
    "bedrock": lambda request: validate_parameters(request, converse()),
}
