"""The `[models.NAME]` tables."""

import attrs


@attrs.frozen(kw_only=True)
class ModelSettings:
    """One model's endpoint."""

    protocol: str | None = None
    base_url: str | None = None
    model: str | None = None
    api_key: str | None = attrs.field(default=None, repr=False)
    api_key_env: str | None = None
