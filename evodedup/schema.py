"""The base of all settings that are read from a file."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Immutable, with no unknown keys and no infinite numbers."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)
