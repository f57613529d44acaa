"""Posts a simulated year on each of 20 structures, and scores the cracks and alarms.

    python -m benchmarks.monitoring_year [--structures 20] [--seed 1]

Every other structure has a crack that starts and grows. Posts go through all of the service but
HTTP, to a scratch SQLite database.
"""

import argparse
from contextlib import closing
from dataclasses import dataclass
from tempfile import TemporaryDirectory

import numpy as np
import shapely

from app.monitoring.alarm_states import Alarm
from app.monitoring.alarms import AlarmQuery
from app.monitoring.crack_list import CrackQuery, TrackedCrack
from app.rigs import ErtRig
from app.service import Service
from app.stopwatch import Stopwatch
from benchmarks.scratch_service import as_post, scratch_service
from benchmarks.simulated_year import DAYS, START, Year, simulate_year, time_of

MODEL = "ert-flexural"
_NEAR_M = 0.009  # 5% of the specimen, as for a hit in the detection curves.


@dataclass(frozen=True)
class Watched:
    """What the monitor made of one structure's year."""

    cracks: list[TrackedCrack]
    alarmed_at: dict[int, int]
    """For each crack, the measurement after which its alarm was open."""
    detectable_m: list[float]
    """As the last `intact` reply gave it, at each measurement."""
    alarms: dict[str, int]
    false_calls: int
    names_the_sensor: bool


@dataclass(frozen=True)
class Followed:
    """A true crack."""

    delay: float
    """Measurements from the first at the detectable length to the alarm. Negative is earlier."""
    share_of_detectable: float
    ids: int
    rate_error: float
    length_error_m: float
    interval_holds: bool


def watch(service: Service, name: str, year: Year) -> Watched:
    def alarms(**filters: object) -> list[Alarm]:
        return service.monitor.alarms(AlarmQuery(structure=name, state="all", **filters)).items

    service.add_baseline(as_post(year.baseline_v, name, START), Stopwatch())
    alarmed_at, detectable_m, false_calls = dict[int, int](), [np.inf], 0
    for index, voltages in enumerate(year.voltages):
        post = as_post(voltages, name, time_of(DAYS[index]))
        result = service.predict("ert", post, Stopwatch()).summary()
        is_intact = result.verdict == "intact"
        detectable_m.append(result.detectable_length_m if is_intact else detectable_m[-1])
        false_calls += result.verdict == "cracked" and not year.length_m[index]
        if any(crack.id not in alarmed_at for crack in result.known_cracks):
            alarmed_at = {a.crack_id: index for a in alarms(kind="new_crack")} | alarmed_at
    kinds = "new_crack", "sensor_fault", "cannot_assess"
    return Watched(
        cracks=service.monitor.cracks(name, CrackQuery(status="all")).items,
        alarmed_at=alarmed_at,
        detectable_m=detectable_m[1:],
        alarms={kind: len(alarms(kind=kind)) for kind in kinds},
        false_calls=false_calls,
        names_the_sensor=alarms(kind="sensor_fault")[0].sensors == [year.failing_electrode],
    )


def follow(year: Year, watched: Watched) -> Followed | None:
    """None if no alarm was the true crack's: raised after it started, and at its place."""
    path = shapely.LineString(year.path.points_m)
    own = [
        crack
        for crack in watched.cracks
        if year.length_m[watched.alarmed_at[crack.id]]
        and path.distance(shapely.LineString(crack.points_m)) <= _NEAR_M
    ]
    if not own:
        return None
    crack = max(own, key=lambda each: each.length_m)
    index = watched.alarmed_at[crack.id]
    assert crack.growth
    low, high = crack.growth.interval_m_per_day
    return Followed(
        delay=index - int(np.argmax(year.length_m >= watched.detectable_m)),
        share_of_detectable=float(year.length_m[index] / watched.detectable_m[index]),
        ids=len(own),
        rate_error=float(crack.growth.rate_m_per_day / year.rate_m_per_day - 1),
        length_error_m=float(crack.length_m - year.length_m[-1]),
        interval_holds=bool(low <= year.rate_m_per_day <= high),
    )


def report(watched: list[Watched], followed: list[Followed], cracked: int) -> None:
    def total(kind: str) -> int:
        return sum(each.alarms[kind] for each in watched)

    def of_cracks(passes: list[bool]) -> str:
        return f"{sum(passes)} of {cracked}"

    errors = [each.rate_error for each in followed]
    rows = {
        "Measurements": len(watched) * len(DAYS),
        "`cracked` with no crack": sum(each.false_calls for each in watched),
        "False crack alarms": total("new_crack") - len(followed),
        "Alarmed within three measurements": of_cracks([f.delay <= 3 for f in followed]),
        "Alarmed before twice that length": of_cracks(
            [f.share_of_detectable < 2 for f in followed]
        ),
        "The latest alarm, in measurements": f"{max(each.delay for each in followed):+}",
        "One id": of_cracks([each.ids == 1 for each in followed]),
        "Growth rate within 20%": of_cracks([abs(error) <= 0.2 for error in errors]),
        "Growth rates' errors": f"{min(errors, default=0):+.0%} to {max(errors, default=0):+.0%}",
        "True rate within the interval": of_cracks([each.interval_holds for each in followed]),
        "Worst final length": f"{max(abs(f.length_error_m) for f in followed) * 1e3:.1f} mm off",
        "Failed sensors named": f"{sum(w.names_the_sensor for w in watched)} of {len(watched)}",
        "sensor_fault alarms": total("sensor_fault"),
        "cannot_assess alarms": total("cannot_assess"),
    }
    for name, value in rows.items():
        print(f"{name:<36}{value}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Scores monitoring on a simulated year.")
    parser.add_argument("--structures", type=int, default=20)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    watched, followed = [], []
    with TemporaryDirectory() as folder, closing((service := scratch_service(folder)).database):
        rig = service.catalog.models[MODEL].rig
        assert isinstance(rig, ErtRig)
        for number in range(arguments.structures):
            year = simulate_year(rig, [arguments.seed, number], cracks=number % 2 == 0)
            watched.append(watch(service, f"beam {number}", year))
            if crack := follow(year, watched[-1]):
                followed.append(crack)
            print(f"beam {number}: {watched[-1].alarms} {crack or ''}", flush=True)
    report(watched, followed, cracked=(arguments.structures + 1) // 2)


if __name__ == "__main__":
    main()
