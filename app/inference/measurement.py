"""What a sensor sends."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from app.arrays import FloatArray

Method: TypeAlias = Literal["wave", "ert"]
Quantity: TypeAlias = Literal["signals", "delta_v", "voltages"]


@dataclass(frozen=True)
class Measurement:
    """Values in a rig's `measurement_shape`. NaN is a missing reading; none is infinite."""

    quantity: Quantity
    values: FloatArray

    @classmethod
    def of(cls, method: Method, values: FloatArray) -> "Measurement":
        """What a method's bare array means: signals, or difference voltages."""
        return cls("signals" if method == "wave" else "delta_v", values)

    @property
    def method(self) -> Method:
        return "wave" if self.quantity == "signals" else "ert"


@dataclass(frozen=True)
class Baseline:
    """The intact specimen's signals or voltages. One sent in a request has no id or time."""

    values: FloatArray
    id: str | None = None
    measured_at: datetime | None = None
