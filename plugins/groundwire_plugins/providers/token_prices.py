"""What OpenAI's models cost, in dollars for a million tokens of input, cached input and output."""

import re

Prices = tuple[float, float, float]

_LISTED: dict[str, Prices] = {
    "gpt-4.1": (2, 0.5, 8),
    "gpt-4.1-mini": (0.4, 0.1, 1.6),
    "gpt-4o": (2.5, 1.25, 10),
    "gpt-4o-mini": (0.15, 0.075, 0.6),
    "gpt-5": (1.25, 0.125, 10),
    "gpt-5-mini": (0.25, 0.025, 2),
    "gpt-5-nano": (0.05, 0.005, 0.4),
    "gpt-5.1": (1.25, 0.125, 10),
    "gpt-5.2": (1.75, 0.175, 14),
    "gpt-5.4": (2.5, 0.25, 15),
    "gpt-5.4-mini": (0.75, 0.075, 4.5),
    "gpt-5.4-nano": (0.2, 0.02, 1.25),
    "gpt-5.5": (5, 0.5, 30),
    "gpt-5.6-luna": (0.2, 0.02, 1.2),
    "gpt-5.6-sol": (5, 0.5, 30),
    "gpt-5.6-terra": (2, 0.2, 12),
    "gpt-6-luna": (0.1, 0.01, 0.5),
    "gpt-6-sol": (2, 0.2, 10),
    "gpt-6.1-sol": (2, 0.1, 10),
    "gpt-6.1-terra": (1, 0.05, 5),
    "o3": (2, 0.5, 8),
    "o4-mini": (1.1, 0.275, 4.4),
}
_DEAREST: Prices = (10, 1, 50)
_DEAREST_PRO: Prices = (30, 30, 180)
_SNAPSHOT = re.compile(r"-\d{4}-\d\d-\d\d$")


def is_listed(name: str) -> bool:
    """Say whether the name is that of a model whose prices are known."""
    return _SNAPSHOT.sub("", name.lower()) in _LISTED


def list_prices(*names: str) -> Prices:
    """Return those of the first name that is known, or else those of the dearest model of its class."""
    models = [_SNAPSHOT.sub("", name.lower()) for name in names]
    unknown = _DEAREST_PRO if any(model.endswith("-pro") for model in models) else _DEAREST
    return next((_LISTED[model] for model in models if model in _LISTED), unknown)
