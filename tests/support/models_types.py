"""Checks JSON against an SDK's request types. Unlike pydantic, it reads iterables and minds extra fields."""

import types
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from typing_extensions import get_type_hints, is_typeddict


def mismatch(value, hint, where="body"):
    """Return what is wrong with the value, or None."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hasattr(hint, "__value__"):
        return mismatch(value, hint.__value__, where)
    if origin in (Annotated, Required, NotRequired):
        return mismatch(value, arguments[0], where)
    if origin in (Union, types.UnionType):
        problems = []
        for choice in arguments:
            problems.append(mismatch(value, choice, where))
            if problems[-1] is None:
                return None
        return max(problems, key=lambda problem: (": expected one of" not in problem, problem.count(".")))
    if origin is Literal:
        return None if value in arguments else f"{where}: expected one of {arguments}"
    if is_typeddict(hint):
        return _object_mismatch(value, _fields(hint), where)
    if origin is not None:
        return _container_mismatch(value, origin, arguments, where)
    fits = hint in (Any, object) or isinstance(value, (int, float) if hint is float else hint)
    return None if fits else f"{where}: expected {hint.__name__}"


@cache
def _fields(hint):
    return get_type_hints(hint, include_extras=True)


def _object_mismatch(value, fields, where):
    if not isinstance(value, dict):
        return f"{where}: expected an object"
    for name in sorted(value, key=lambda name: name not in ("type", "role")):
        problem = mismatch(value[name], fields[name], f"{where}.{name}") if name in fields else None
        if problem or name not in fields:
            return problem or f"{where}.{name}: Extra inputs are not permitted"
    missing = (name for name, hint in fields.items() if get_origin(hint) is Required and name not in value)
    return next((f"{where}.{name}: Field required" for name in missing), None)


def _container_mismatch(value, origin, arguments, where):
    if isinstance(origin, type) and issubclass(origin, Mapping):
        items = value.items() if isinstance(value, dict) else None
    else:
        items = enumerate(value) if isinstance(value, list) and issubclass(origin, Iterable) else None
    if items is None:
        return f"{where}: expected {origin.__name__}"
    return next(filter(None, (mismatch(item, arguments[-1], f"{where}.{key}") for key, item in items)), None)
