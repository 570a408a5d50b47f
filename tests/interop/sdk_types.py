"""Judges a request body by its vendor's SDK types. The SDKs are loaded late, so mypy needs none."""

import json
from collections import abc
from importlib import import_module
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

REQUESTS = {
    "anthropic": ("anthropic.types.message_create_params", "MessageCreateParamsStreaming"),
    "openai-chat": ("openai.types.chat.completion_create_params", "CompletionCreateParamsStreaming"),
    "openai-responses": ("openai.types.responses.response_create_params", "ResponseCreateParamsStreaming"),
}


def faults(kind, body):
    if kind == "gemini":
        return gemini_faults(body)
    module, name = REQUESTS[kind]
    return mismatches(body, getattr(import_module(module), name), "body")


def gemini_faults(body):
    """The SDK has a model for each field of the body, and those forbid unknown keys."""
    types = import_module("google.genai.types")
    models = {
        "contents": types.Content,
        "systemInstruction": types.Content,
        "tools": types.Tool,
        "toolConfig": types.ToolConfig,
        "generationConfig": types.GenerationConfig,
    }
    found = [f"body.{field} is unknown" for field in body if field not in models]
    for field in body.keys() & models.keys():
        for value in body[field] if field in ("contents", "tools") else [body[field]]:
            try:
                models[field].model_validate_json(json.dumps(value), strict=True)
            except ValueError as error:
                found.append(f"body.{field}: {error}")
    return found


def mismatches(value, hint, where):
    """Walks the annotations itself, since pydantic passes over unknown keys and lazy iterables."""
    origin, arguments = get_origin(hint), get_args(hint)
    wrong = [f"{where} is not {hint}"]
    if hint in (object, Any):
        return []
    if hasattr(hint, "__value__"):
        return mismatches(value, hint.__value__, where)
    if origin in (Union, UnionType):
        return min((mismatches(value, choice, where) for choice in arguments), key=len)
    if origin is Literal:
        return [] if any(value == one and type(value) is type(one) for one in arguments) else wrong
    if origin in (dict, abc.Mapping):
        if not isinstance(value, dict):
            return wrong
        return [fault for key in value for fault in mismatches(value[key], arguments[1], f"{where}.{key}")]
    if origin in (list, abc.Iterable, abc.Sequence) or "Sequence" in getattr(origin, "__name__", ""):
        if not isinstance(value, list):
            return wrong
        return [fault for one in value for fault in mismatches(one, arguments[0], f"{where}[]")]
    if hasattr(hint, "__required_keys__"):
        return field_mismatches(value, hint, where) if isinstance(value, dict) else wrong
    return [] if type(value) is hint or (hint is float and type(value) is int) else wrong


def field_mismatches(value, typed_dict, where):
    hints, marked = get_type_hints(typed_dict), get_type_hints(typed_dict, include_extras=True)
    required = [key for key in marked if str(get_origin(marked[key])).endswith(".Required")]
    found = [f"{where}.{key} is missing" for key in required if key not in value]
    for key, field in value.items():
        if key in hints:
            found += mismatches(field, hints[key], f"{where}.{key}")
        elif getattr(typed_dict, "__extra_items__", None) is not object:
            found.append(f"{where}.{key} is unknown")
    return found
