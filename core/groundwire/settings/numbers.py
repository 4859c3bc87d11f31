"""Ranges that settings are checked against."""

from typing import Annotated

from msgspec import Meta

Count = Annotated[int, Meta(ge=1)]
Positive = Annotated[float, Meta(gt=0)]
NotNegative = Annotated[float, Meta(ge=0)]
Price = Annotated[float, Meta(ge=0, le=1000)]
