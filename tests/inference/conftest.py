from functools import cache
from itertools import islice

import pytest

from app.inference.model import load_model
from app.rigs import find_rig
from training.damage import draw_one, largest_size_m
from training.scoring.trials import Trials, cases
from training.simulator import Stream


@cache
def _model(name):
    return load_model(find_rig(name).parent)


@cache
def _plain_cases(name):
    def draw(rig, rng):
        return draw_one(rig, 0.5 * largest_size_m(rig), rng, "void")

    return list(islice(cases(_model(name).rig, Stream.TEST, Trials(8, seed=99), draw), 8))


@pytest.fixture
def model(name):
    """The shipped model that the test's `name` names."""
    return _model(name)


@pytest.fixture
def plain_cases(name):
    """New cases with one large flaw each, on one specimen."""
    return _plain_cases(name)
