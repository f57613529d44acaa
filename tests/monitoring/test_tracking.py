import pytest

from app.errors import Conflict, InvalidInput

PLAIN = {"change": 50}


def test_a_clear_crack_is_confirmed_by_three_sightings_through_a_miss(site):
    site.post(0, (50, 2))
    site.post(1)
    site.post(2, failed=True)
    site.post(3, (51, 2))
    assert (site.cracks(), site.alarms(), site.overview()["suspected_cracks"]) == ([], [], 1)
    site.post(4, (50, 2))
    [crack] = site.cracks()
    assert (crack.id, crack.first_seen, crack.last_seen) == (1, site.time(0), site.time(4))
    assert len(crack.series) == 3
    assert site.alarms()[0].crack_id == 1


def test_false_calls_leave_no_mark(site):
    for day in range(24):
        faint = [(50, 7)] * (day % 3 == 0)
        site.post(day, *faint, probability=0.6)
    site.post(24, (120, 2))
    assert site.overview()["verdict"] == "cracked"
    verdicts = [site.post(day).verdict for day in (25, 26, 27)]
    assert verdicts == ["intact"] * 3
    assert (site.cracks("all"), site.alarms(state="all")) == ([], [])
    assert (site.overview()["verdict"], site.overview()["suspected_cracks"]) == ("intact", 0)


def test_a_faint_crack_that_stays_is_confirmed_in_the_end(site):
    for day in range(9):
        site.post(day, (50, 2), probability=0.6)
        assert len(site.alarms()) == (day == 8)


@pytest.mark.parametrize("how", [PLAIN, {"probability": 1.0}])
def test_damage_far_above_the_noise_needs_no_confirming(site, how):
    assert [crack.id for crack in site.post(0, (50, 20), **how).known_cracks] == [1]
    assert len(site.alarms()) == 1


def test_a_large_crack_does_not_vouch_for_a_faint_one_beside_it(site):
    for day in range(12):
        site.post(day, (50, 20), (100, 3), probability=0.7, **PLAIN)
    assert site.lengths_mm() == [20]


def test_a_ghost_beside_a_slanting_cracks_root_does_not_lengthen_it(site):
    crack = [(103, 0), (88, 20)]
    site.post(0, crack, **PLAIN)
    site.post(1, [(110, 0), (110, 4)], baseline="second", **PLAIN)
    assert site.lengths_mm() == [25]


def test_a_confirmed_crack_outlasts_misses_and_failures(site):
    site.post(0, (50, 10), **PLAIN)
    for day in range(1, 8):
        result = site.post(day)
        assert (result.verdict, result.cracks[0].length_m) == ("cracked", 0.01)
        assert "not marked repaired" in result.quality.issues[0]
    assert (site.post(8, failed=True).cracks, site.overview()["verdict"]) == ([], "cracked")
    site.post(9, (51, 11))
    [crack] = site.cracks()
    assert (crack.id, crack.length_m, crack.last_seen) == (1, 0.011, site.time(9))
    assert [point.seen_length_m for point in crack.series] == [0.01, *[None] * 7, 0.011]


def test_one_long_reading_is_taken_back_but_two_are_not(site):
    lengths_mm = []
    for day, length in enumerate([10, 10, 16, 10, 14, 14, 12, 5]):
        site.post(day, (50, length), **PLAIN)
        lengths_mm += site.lengths_mm()
    assert lengths_mm == [10, 10, 16, 10, 14, 14, 14, 14]


def test_after_a_new_baseline_the_length_goes_on_from_what_was_known(site):
    site.post(0, (50, 10), **PLAIN)
    site.post(1, (50, 20), **PLAIN)
    site.baseline(1)
    seen = [[], [(57, 4)], [(50, 18)], [[(50, 20), (50, 25)]], [(50, 30)]]
    for day, (cracks, length_mm) in enumerate(zip(seen, [20, 20, 20, 25, 30], strict=True)):
        result = site.post(2 + day, *cracks, baseline="second", **PLAIN)
        assert result.verdict == "cracked"
        assert [1e3 * crack.length_m for crack in result.cracks] == site.lengths_mm() == [length_mm]


def test_a_baseline_that_the_server_is_not_told_of_shortens_nothing(site):
    site.post(0, (50, 10), **PLAIN)
    site.post(1, (50, 20), **PLAIN)
    site.post(2, (50, 12), baseline="in the request", **PLAIN)
    assert site.lengths_mm() == [20]


def test_a_baseline_cannot_bury_a_suspicion(site):
    site.post(0, (50, 2))
    site.baseline(0.5)
    assert site.alarms()
    assert [site.post(day, baseline="second").verdict for day in (1, 2, 3, 4)] == ["cracked"] * 4


@pytest.mark.parametrize(
    ("baselines", "stands"), [(b"bbbb", True), (b"bcde", False), (b"aaaa", False), (b"baba", False)]
)
def test_nor_can_one_that_a_logger_changes_to(site, baselines, stands):
    site.post(0, (50, 2), own=b"a")
    results = [site.post(1 + day, own=bytes([own])) for day, own in enumerate(baselines)]
    assert (results[-1].verdict, len(site.alarms())) == ("cracked" if stands else "intact", stands)


def test_a_reply_lists_a_known_crack_once_and_in_full_whatever_else_is_found(site):
    site.post(0, (50, 20), **PLAIN)
    for day, seen in enumerate([[(120, 8)], [(120, 8), (50, 4)]], start=1):
        result = site.post(day, *seen, own=b"new", **PLAIN)
        assert [crack.length_m for crack in result.cracks] == [0.02, 0.008]


def test_a_first_reply_keeps_the_models_own_fragments(site):
    result = site.post(0, (50, 12), [(50, 17), (50, 30)], probability=1)
    assert (len(result.cracks), result.quality.issues, site.lengths_mm()) == (2, [], [30])


def test_a_second_look_measures_a_crack_in_the_baseline_and_revives_no_repaired_one(site):
    site.post(0, (50, 20), (120, 20), probability=1)
    site.repair(2)
    site.baseline(1)
    result = site.post(2, (50, 27), baseline="second", second_look=[(50, 22), (120, 20)], **PLAIN)
    assert [1e3 * crack.length_m for crack in result.cracks] == site.lengths_mm() == [22]
    result = site.post(3, failed=True, baseline="second", second_look=[(50, 24)], **PLAIN)
    assert (result.verdict, site.lengths_mm()) == ("cracked", [24])
    assert not site.alarms("cannot_assess")
    site.repair(1)
    result = site.post(4, baseline="second", second_look=[(50, 24), (120, 20)])
    assert (result.verdict, site.cracks()) == ("intact", [])


def test_a_second_look_clears_a_sensor_that_a_growing_crack_made_look_faulty(site):
    site.post(0, (50, 20), **PLAIN)
    site.baseline(0)
    for day in (1, 2):
        result = site.post(day, dead=[7], baseline="second", second_look=[(50, 22)])
    assert (result.quality.dead_sensors, site.alarms("sensor_fault")) == ([], [])


def test_cracks_that_merge_go_on_as_the_older(site):
    site.post(0, (50, 10), **PLAIN)
    site.post(1, (50, 10), [(50, 25), (50, 40)], probability=1)
    assert site.lengths_mm() == [10, 15]
    site.post(2, (50, 40), **PLAIN)
    whole, part = site.cracks("all")
    assert (whole.status, whole.length_m) == ("open", 0.04)
    assert (part.status, part.merged_into, part.ended_at) == ("merged", 1, site.time(2))
    assert [alarm.crack_id for alarm in site.alarms()] == [1]


def test_fragments_are_one_crack_and_crossing_or_distant_ones_are_two(site):
    site.post(0, (50, 12), [(50, 14), (51, 30)], probability=1)
    assert site.lengths_mm() == [30]
    site.post(1, (50, 30), [(30, 20), (70, 20)], (62, 10), probability=1)
    assert sorted(site.lengths_mm()) == [10, 30, 40]


def test_a_void_is_tracked_as_a_crack_is(site):
    tank = {"model": "ert-tank"}
    site.post(0, voids=[(0, 0, 40)], **tank, **PLAIN)
    site.post(1, voids=[(5, 0, 50)], **tank)
    result = site.post(2, **tank)
    assert (result.verdict, result.regions[0].kind) == ("cracked", "void")
    [void] = site.cracks()
    assert (void.kind, void.length_m) == ("void", 0.05)
    assert "Void 1" in site.alarms()[0].message


def test_a_change_of_model_keeps_the_crack_and_its_bias_is_not_growth(site):
    for day in range(20):
        site.post(day, (50, 10 + 5 * (day >= 10)), version="new" if day >= 10 else None, **PLAIN)
    [crack] = site.cracks()
    assert (crack.growth.rate_m_per_day, crack.growth.significant) == (0, False)
    site.change(models={"ert": "ert-shear"})
    result = site.post(20, model="ert-shear")
    assert (result.verdict, result.cracks, result.known_cracks[0].id) == ("cracked", [], 1)


def test_two_methods_share_a_crack_and_neither_refutes_the_other(site):
    site.post(0, (50, 2))
    for day in (0, 1, 2):
        site.post(day, method="wave")
    site.post(3, (50, 2))
    site.post(3, (51, 2), method="wave")
    [crack] = site.cracks()
    assert crack.methods == ["ert", "wave"]
    assert site.post(4, method="wave", failed=True).known_cracks[0].id == 1


def test_one_methods_crack_keeps_the_other_from_saying_intact(site):
    site.post(0, (50, 20), **PLAIN)
    assert site.post(1, method="wave", model="wave-plate").verdict == "cracked"
    assert "intact" not in str(site.overview())


def test_a_repair_ends_a_crack_and_a_later_one_is_new(site):
    for day in (0, 1):
        site.post(day, (50, 20), **PLAIN)
    with pytest.raises(InvalidInput, match="repaired_at"):
        site.repair(1, repaired_at=site.time(-1))
    crack = site.repair(1, note="Injected")
    assert (crack.status, crack.repair.by, crack.ended_at) == (
        "repaired",
        "inspector",
        site.time(1),
    )
    [alarm] = site.alarms(state="cleared")
    assert (alarm.log[-1].by, alarm.log[-1].note) == ("inspector", "Repaired. Injected")
    with pytest.raises(Conflict, match="repaired"):
        site.repair(1)
    assert site.post(2).verdict == site.overview()["verdict"] == "intact"
    site.post(-1, (50, 19), **PLAIN)
    site.post(0.5, (50, 20), **PLAIN)
    assert not site.cracks()
    site.post(3, (50, 6), **PLAIN)
    assert [(crack.id, crack.length_m) for crack in site.cracks()] == [(2, 0.006)]
    assert site.alarms()[0].crack_id == 2


@pytest.mark.parametrize("how", [{}, {"failed": True}])
def test_a_replay_that_misses_a_crack_does_not_take_it_away(site, how):
    results = [site.post(day, (50, 3)) for day in range(3)]
    for result in results:
        again = site.replay(result, version="new", **how)
    assert again.verdict != "intact"
    assert (site.lengths_mm(), site.states()) == ([3], ["unacknowledged"])


def test_a_replay_corrects_lengths_and_finds_what_was_missed(site):
    results = [site.post(0), site.post(1, (50, 14), **PLAIN), site.post(2, (50, 15), **PLAIN)]
    for result, length in zip(results, (10, 11, 12), strict=True):
        site.replay(result, (50, length), version="new")
    [crack] = site.cracks()
    assert (crack.id, crack.first_seen, crack.length_m) == (1, site.time(0), 0.012)
    assert site.states() == ["unacknowledged"]
