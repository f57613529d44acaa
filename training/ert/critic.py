"""Trains screening's critic: sound measurements against the same ones, wired wrongly."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from app.arrays import FloatArray, IntArray
from app.inference.ert.critic import LAYERS, features, layer_names, log_odds
from app.rigs import ErtRig
from training import muon
from training.damage import draw_damage
from training.dataset import Samples
from training.ert.batches import ErtBatches
from training.ert.simulator import ErtSimulator
from training.limits import sound_limit
from training.rewiring import with_leads_swapped

_MOST_SAMPLES = 120_000
_MOST_AXES = 160
_WIDTH = 128
_EPOCHS = 6
_BATCH = 512
# A mistake in a change of fewer standard deviations than this leaves only noise to learn from.
_LEAST_CHANGE = 10
_UNSEEN_SHARE = 0.12
_SWAPPED_SHARE, _SAMPLES_A_SWAP, _SWAPPED_REPEATS = 0.1, 64, 3
# Where mistakes can't be told from sound data at all, the odds hover round 0.
_LEAST_LOG_ODDS = 2.0


def _blank_critic() -> dict[str, FloatArray]:
    """One that finds nothing strange, with which the real one's lessons can be fitted."""
    return _named([(torch.zeros(2, 2), torch.zeros(2))] * LAYERS)


def trained_critic(
    rig: ErtRig, arrays: Mapping[str, FloatArray], samples: Samples
) -> dict[str, FloatArray]:
    """Scaled so that sound measurements, of specimens that it never saw, stay below 1."""
    rng, axes = np.random.default_rng(0), min(arrays["damage_factor"].shape[1], _MOST_AXES)
    count, arrays = min(len(samples), _MOST_SAMPLES), {**arrays, **_blank_critic()}
    own = ErtBatches(rig, arrays, samples)
    swapped = ErtBatches(rig, arrays, _with_swapped_leads(rig, count, rng))
    taught, unseen = np.split(np.arange(count), [round((1 - _UNSEEN_SHARE) * count)])

    def draw(batches: ErtBatches, indices: IntArray, *, is_wrong: bool) -> Tensor:
        parts = np.array_split(rng.permutation(indices), max(1, len(indices) // _BATCH))
        rows = [
            features(fit.components, axes)[fit.change > (_LEAST_CHANGE if is_wrong else -np.inf)]
            for part in parts
            for fit in batches.fits(part, rng, mistaken=is_wrong and batches is own)
        ]
        return torch.from_numpy(np.vstack(rows))

    x = torch.cat(
        [
            draw(own, taught, is_wrong=False),
            draw(own, taught[::2], is_wrong=True),
            draw(swapped, np.arange(len(swapped)).repeat(_SWAPPED_REPEATS), is_wrong=True),
        ]
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        *hidden, (weights, bias) = layers = _train(x, (torch.arange(len(x)) >= len(taught)).float())
    reached = log_odds(draw(own, unseen, is_wrong=False), layers).detach().numpy()
    limit = max(sound_limit(reached), _LEAST_LOG_ODDS)
    return _named([*hidden, (weights / limit, bias / limit)])


def _with_swapped_leads(rig: ErtRig, sound_count: int, rng: np.random.Generator) -> Samples:
    """Simulated, since few patterns hold the readings that swapped leads would give."""
    specimens = [
        ErtSimulator(with_leads_swapped(rig, rng)).measure(
            [draw_damage(rig, rng) for _ in range(_SAMPLES_A_SWAP)], rng
        )
        for _ in range(1 + round(_SWAPPED_SHARE * sound_count / _SAMPLES_A_SWAP))
    ]
    specimen = np.arange(len(specimens)).repeat(_SAMPLES_A_SWAP)
    return Samples(
        np.concatenate([each.measurements for each in specimens]),
        np.stack([each.baseline for each in specimens]),
        specimen,
        np.empty((len(specimen), 0, 0, 0), dtype=bool),
    )


def _named(layers: list[tuple[Tensor, Tensor]]) -> dict[str, FloatArray]:
    return {
        name: tensor.detach().numpy().astype(np.float16)
        for index, layer in enumerate(layers)
        for name, tensor in zip(layer_names(index), layer, strict=True)
    }


def _train(x: Tensor, is_wrong: Tensor) -> list[tuple[Tensor, Tensor]]:
    widths = [x.shape[1], *[_WIDTH] * (LAYERS - 1), 1]
    linears = [nn.Linear(widths[index], widths[index + 1]) for index in range(LAYERS)]
    network = nn.ModuleList(linears)
    layers: list[tuple[Tensor, Tensor]] = [(linear.weight.T, linear.bias) for linear in linears]
    steps = max(100, _EPOCHS * len(x) // _BATCH)
    optimisers = muon.optimisers(network)
    schedules = [torch.optim.lr_scheduler.LinearLR(o, 1.0, 0.0, steps) for o in optimisers]
    for _ in range(steps):
        rows = torch.randint(len(x), (_BATCH,))
        odds = log_odds(x[rows], layers)
        network.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(odds, is_wrong[rows]).backward()  # type: ignore[no-untyped-call]
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            schedule.step()
    return layers
