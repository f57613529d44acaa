"""A baseline that holds a crack hides its length, so voltages meet an earlier baseline too.

Which one depends on the baselines alone, and so not on the order in which measurements arrive.
"""

from collections.abc import Sequence
from itertools import dropwhile

from app.inference.assessment import Assessment, BaselineUsed
from app.inference.measurement import Baseline, Measurement
from app.inference.model import Model
from app.inference.pipeline import assess

_KEPT_COMPARISONS = 50_000


class SecondLook:
    def __init__(self) -> None:
        self._is_cracked: dict[tuple[str, str | None, str | None], bool] = {}

    def assess(
        self,
        model: Model,
        measurement: Measurement,
        used: BaselineUsed | None,
        stored: Sequence[Baseline],
    ) -> Assessment | None:
        """Against the oldest baseline beside which the one used is cracked, if there is one.

        `stored` are those that apply, newest first.
        """
        if measurement.quantity != "voltages" or used is None:
            return None
        from_used = list(dropwhile(lambda each: each.id != used.id, stored))
        for earlier in reversed(from_used[1:]):
            if self._holds_a_crack(model, from_used[0], earlier):
                return assess(model, measurement, [earlier])
        return None

    def _holds_a_crack(self, model: Model, later: Baseline, earlier: Baseline) -> bool:
        key = model.version, later.id, earlier.id
        is_cracked = self._is_cracked.get(key)
        if is_cracked is None:
            findings = assess(model, Measurement("voltages", later.values), [earlier]).findings
            if len(self._is_cracked) >= _KEPT_COMPARISONS:
                self._is_cracked.clear()
            is_cracked = self._is_cracked[key] = findings.verdict == "cracked"
        return is_cracked
