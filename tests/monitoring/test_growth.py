from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from app.monitoring.growth import Point, fit_growth
from app.monitoring.series import RECENT_AGES

END = datetime(2026, 1, 1, tzinfo=UTC)
RESOLUTION_M = 0.003


def fit(length_mm_at, life_days, noise_mm=0.0, seed=0):
    """`length_mm_at` takes days since the start."""
    rng, ages = np.random.default_rng(seed), life_days * np.array(RECENT_AGES)
    lengths_m = (length_mm_at(life_days - ages) + rng.normal(0, noise_mm, len(ages))) / 1e3
    points = [Point(END - timedelta(a), m, "v") for a, m in zip(ages, lengths_m, strict=True)]
    return fit_growth(points, RESOLUTION_M)


def test_steady_growth_gives_its_rate_and_the_day_of_the_limit():
    growth = fit(lambda days: 5 + 0.1 * days, 200)
    assert (growth.rate_m_per_day, growth.significant) == (1e-4, True)
    assert growth.reaches(0.025, 0.030).date() in {(END + timedelta(d)).date() for d in (49.99, 50)}
    assert growth.reaches(0.025, 0.020) == END
    assert growth.reaches(0.025, None) is growth.reaches(0.025, 1e300) is None


def test_the_interval_holds_the_rate_and_noise_is_not_growth():
    growing = [fit(lambda days: 5 + 0.1 * days, 200, 1, seed) for seed in range(100)]
    still = [fit(lambda days: 10 + 0 * days, 200, 1, seed) for seed in range(100)]
    # 95 in 100 are promised, and 90 is two standard deviations below that.
    assert sum(low <= 1e-4 <= high for low, high in (g.interval_m_per_day for g in growing)) >= 90
    assert sum(not growth.significant for growth in still) >= 90


def test_a_crack_that_wakes_or_stops_is_judged_by_the_time_since():
    woken = fit(lambda days: 10 + np.maximum(days - 290, 0), 300)
    # The period may reach a little into the rest, until the intervals part.
    assert woken.rate_m_per_day == pytest.approx(1e-3, rel=0.3)
    assert not fit(lambda days: np.minimum(days, 20), 300).significant


def test_two_points_or_one_instant_give_no_rate():
    assert fit_growth([Point(END, 0.02, "v"), Point(END - timedelta(1), 0.01, "v")], 1e-3) is None
    assert fit_growth([Point(END, 0.01 * n, "v") for n in range(5)], 1e-3) is None
