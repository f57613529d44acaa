import pytest

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize("route", ["/structures", "/alarms/1/clear"])
def test_an_operators_body_has_the_same_limit_as_a_loggers(client, refused, route):
    body = b" " * 20_000_001
    for content in (body, iter([body])):
        refused(client.post(route, content=content, headers=JSON), 413, "FISSURA_MAX_BODY_BYTES")


def test_a_body_in_another_encoding_is_told_so(client, refused):
    body = '{"name": "Brücke"}'.encode("latin-1")
    refused(client.post("/structures", content=body, headers=JSON), 400, "UTF-8")


@pytest.mark.parametrize("member", [{"models": {"sonar": "a"}}, {"former_names": [3]}])
def test_a_wrong_item_is_named_by_its_member(client, refused, member):
    refused(client.post("/structures", json={"name": "deck", **member}), 422, f"{min(member)}: ")


@pytest.mark.parametrize(
    "query",
    [
        "/alarms?kind=new_crack&kind=silent",
        "/structures/unassigned/history?verdict=cracked&verdict=cannot_assess",
        "/structures/unassigned/history.csv?method=ert&method=wave",
    ],
)
def test_a_filter_with_two_values_is_refused_rather_than_halved(client, refused, query):
    refused(client.get(query), 422, "expected one value")
