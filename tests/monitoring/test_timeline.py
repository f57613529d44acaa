import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import event

from app.monitoring import timeline
from app.monitoring.database import Database


def story(rng):
    """Two cracks that may merge and a third, among misses, false calls, failures and copies."""
    happenings, starts = [], [rng.randrange(12) for _ in range(3)]
    for day in range(20):
        grown = [max(0, 1.5 * (day - start) + rng.gauss(0, 1)) for start in starts]
        cracks = [(50, grown[0]), [(50, 43), (50, 43 - grown[1])], (120, grown[2] / 4)]
        cracks = [crack for crack, length in zip(cracks, grown, strict=True) if length > 1]
        if grown[0] + grown[1] > 40:
            cracks[:2] = [(50, 43)]
        cracks = [crack for crack in cracks if rng.random() < 0.8]
        cracks += [(rng.choice([80, 150]), 2)] * (rng.random() < 0.3)
        how = {"change": rng.choice([0, 0, 0, 9]), "method": rng.choice(["ert"] * 4 + ["wave"])}
        if rng.random() < 0.1:
            cracks, how["failed"] = [], True
        happenings.append(("post", day, cracks, how | {"data": bytes([day])}))
        if rng.random() < 0.1:
            happenings.append(("post", day + 0.5, *happenings[-1][2:]))
        if rng.random() < 0.07:
            happenings.append(("baseline", day, [], {}))
    return happenings


def tell(site, happenings):
    for action, day, cracks, how in happenings:
        getattr(site, action)(day, *cracks, **how)


def outcome(site):
    """All but the ids of cracks and results."""
    hidden = {"id": True, "merged_into": True, "series": {"__all__": {"result_id"}}}
    cracks = [
        c.model_dump_json(exclude=hidden) for c in site.cracks("all") if c.status != "withdrawn"
    ]
    overview = site.overview()
    assert {alarm.crack_id for alarm in site.alarms()} == {crack.id for crack in site.cracks()}
    keys = "verdict", "open_cracks", "suspected_cracks", "last_heard_at"
    return sorted(cracks), [overview[key] for key in keys]


@pytest.mark.parametrize("seed", range(6))
def test_the_order_of_arrival_changes_nothing(new_site, seed):
    rng = random.Random(seed)
    happenings = story(rng)
    orders = happenings, happenings[::-1], rng.sample(happenings, len(happenings))
    sites = [new_site(name) for name in ("in order", "backwards", "shuffled")]
    for site, order in zip(sites, orders, strict=True):
        tell(site, order)
    assert sites[0].cracks()
    assert outcome(sites[1]) == outcome(sites[0])
    assert outcome(sites[2]) == outcome(sites[0])


def test_several_processes_give_what_one_does(new_site, database):
    happenings = story(random.Random(0))
    tell(alone := new_site("alone"), happenings)
    url = database.engine.url.render_as_string(hide_password=False)
    sites = [new_site("shared", Database(url)) for _ in range(3)]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(tell, sites, [happenings[0::2], happenings[1::2], happenings[::-1]]))
    assert outcome(sites[0]) == outcome(alone)
    for site in sites:
        site.database.close()


def test_an_earlier_sighting_that_comes_late_keeps_the_id_and_the_alarm(site):
    site.post(5, (50, 20), change=9)
    site.post(6, (50, 20), (120, 12), probability=1)
    raised = [alarm.id for alarm in site.alarms()]
    site.post(1, (120, 10), change=9)
    assert [(crack.id, crack.first_seen) for crack in site.cracks()] == [
        (1, site.time(5)),
        (2, site.time(1)),
    ]
    assert [alarm.id for alarm in site.alarms(state="all")] == raised


def test_late_misses_show_far_apart_false_calls_for_what_they_are(site):
    for day in (0, 10, 20):
        site.post(day, (50, 2))
    for day in (1, 2, 3):
        site.post(day)
    assert [crack.status for crack in site.cracks("all")] == ["withdrawn"]
    assert site.states() == ["cleared"]
    site.post(21, (50, 2))
    assert [crack.first_seen for crack in site.cracks()] == [site.time(10)]


def test_a_result_speaks_of_its_own_time(site):
    site.post(5, (50, 20), change=9)
    assert (site.post(4).verdict, site.overview()["verdict"]) == ("intact", "cracked")
    site.post(7)
    assert site.post(6).verdict == "cracked"


def test_the_work_of_a_post_does_not_grow_with_the_history(site, monkeypatch):
    steps, statements, advance = [], [], timeline.advance
    monkeypatch.setattr(timeline, "advance", lambda *given: steps.append(0) or advance(*given))
    event.listen(site.database.engine, "before_cursor_execute", lambda *_: statements.append(0))

    def work(day):
        del steps[:], statements[:]
        site.post(day, (50, 10 + day / 10), change=9)
        return len(steps), len(statements)

    costs = [work(day) for day in range(40)]
    assert costs[10] == costs[-1]
    assert all(work(day)[0] <= 4 for day in (20.5, -1, -2))
