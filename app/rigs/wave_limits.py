"""How fine a lattice a wave rig needs, and the reasons why one can't work."""

from math import ceil, inf, prod, sqrt
from typing import TYPE_CHECKING

import numpy as np
import shapely

from app.rigs.waveforms import ToneBurst

if TYPE_CHECKING:
    from app.rigs.wave import WaveRig

# Particles along a shear wave at the burst's centre frequency: enough, and ample where cheap.
_PARTICLES_A_WAVE = 6.0
_AMPLE_PARTICLES_A_WAVE = 12.0
_FEWEST_PARTICLES_A_WAVE = 4.0
_PARTICLES_ALONG_DAMAGE = 8.0
_FEWEST_PARTICLES_ALONG_DAMAGE = 2.0
_FEWEST_NODES = 2_500
_USUAL_NODES = 10_000
_MOST_NODES_FOR_DAMAGE = 40_000
MOST_NODES = 200_000
_MOST_VALUES = 2**24
# Particles that the fastest wave passes during a record, which is about the solver's steps.
_MOST_STEPS = 50_000
# At three thicknesses a shear wavelength, a plate's S0 wave is about 1% slower than plane stress
# says. At two, modes that vary through the thickness set in.
_THICKNESSES_A_CENTRE_WAVE = 3.0
_THICKNESSES_A_SHORTEST_WAVE = 2.0
_THICKNESSES_ACROSS = 10.0
_SAMPLES_A_HIGHEST_CYCLE = 3.0
_AREA_A_PARTICLE = sqrt(3) / 2


def spacing_m(region: shapely.Polygon, nodes: int) -> float:
    """Between so many particles in a triangular pattern, with a row of them on the edge."""
    return float(np.roots([nodes, -region.length / 2, -region.area / _AREA_A_PARTICLE]).max())


def _nodes_at(region: shapely.Polygon, apart_m: float) -> int:
    return ceil(region.area / (_AREA_A_PARTICLE * apart_m**2) + region.length / (2 * apart_m))


def _largest_damage_m(rig: "WaveRig") -> float:
    """The longest crack or the widest area: the lesser, if the rig looks for both."""
    cracks, areas = rig.damage.cracks, rig.damage.areas
    return min(cracks.length_m[1] if cracks else inf, areas.diameter_m[1] if areas else inf)


def suitable_nodes(rig: "WaveRig") -> int:
    """Enough for the burst's wavelength, and for the damage's size."""
    region, largest_m = rig.specimen.region, _largest_damage_m(rig)
    for_damage = min(_nodes_at(region, largest_m / _PARTICLES_ALONG_DAMAGE), _MOST_NODES_FOR_DAMAGE)
    if rig.spectrum:
        wave_m = rig.material.s_speed_m_s / rig.spectrum.centre_hz
        ample = min(_nodes_at(region, wave_m / _AMPLE_PARTICLES_A_WAVE), _USUAL_NODES)
        return max(_nodes_at(region, wave_m / _PARTICLES_A_WAVE), ample, for_damage, _FEWEST_NODES)
    # A pulse is used up to the shortest wave on the lattice, and plane stress must hold for that.
    shortest_m = _THICKNESSES_A_SHORTEST_WAVE * rig.material.thickness_m
    for_thickness = _nodes_at(region, shortest_m / _FEWEST_PARTICLES_A_WAVE)
    return min(max(_USUAL_NODES, for_damage), for_thickness)


def resolved_frequency_hz(rig: "WaveRig") -> float:
    """The frequency for which this lattice would be chosen."""
    wave_m = _PARTICLES_A_WAVE * spacing_m(rig.specimen.region, rig.nodes)
    return rig.material.s_speed_m_s / wave_m


def require_workable(rig: "WaveRig") -> None:
    """Raises a ValueError that names the key to change, and why."""
    _require_a_measurement_of_sane_size(rig)
    _require_fast_sampling(rig)
    _require_plane_stress(rig)
    _require_time_to_cross(rig)
    _require_a_lattice(rig)


def _frequency_key(rig: "WaveRig") -> str:
    return "waveform.frequency_hz" if isinstance(rig.waveform, ToneBurst) else "waveform.values"


def _require_a_measurement_of_sane_size(rig: "WaveRig") -> None:
    if (values := prod(rig.measurement_shape)) > _MOST_VALUES:
        raise ValueError(
            f"record.samples: a measurement would hold {values:,} values, and the limit is "
            f"{_MOST_VALUES:,}. Lower sample_rate_hz and samples together, or drive fewer sources"
        )
    if isinstance(rig.waveform, ToneBurst):
        burst_s = rig.waveform.cycles / rig.waveform.frequency_hz
        if burst_s > (length_s := rig.record.samples / rig.record.sample_rate_hz):
            raise ValueError(
                f"record.samples: the record lasts {length_s:.3g} s, and the burst alone "
                f"{burst_s:.3g} s at this waveform.frequency_hz"
            )
    elif not rig.burst.any():
        raise ValueError("waveform.values: all are 0, so nothing is sent")


def _require_fast_sampling(rig: "WaveRig") -> None:
    if not rig.spectrum:
        return
    if rig.record.sample_rate_hz < (needed_hz := _SAMPLES_A_HIGHEST_CYCLE * rig.spectrum.high_hz):
        raise ValueError(
            f"record.sample_rate_hz: {rig.record.sample_rate_hz:.4g} is too low for a waveform "
            f"that reaches {rig.spectrum.high_hz:.3g} Hz. It needs at least {needed_hz:.3g}"
        )


def _require_plane_stress(rig: "WaveRig") -> None:
    thickness_m, spectrum = rig.material.thickness_m, rig.spectrum
    if spectrum and "thickness_m" not in rig.material.model_fields_set:
        raise ValueError("material.thickness_m: is missing. It limits the frequency of a burst")
    if rig.specimen.size_m < _THICKNESSES_ACROSS * thickness_m:
        raise ValueError(
            f"material.thickness_m: plane stress fails in a specimen {thickness_m:.3g} m thick and "
            f"{rig.specimen.size_m:.3g} m across. It must be {_THICKNESSES_ACROSS:g} times as wide"
        )
    if not spectrum:
        return
    thicknesses = max(
        _THICKNESSES_A_CENTRE_WAVE,
        _THICKNESSES_A_SHORTEST_WAVE * spectrum.high_hz / spectrum.centre_hz,
    )
    if spectrum.centre_hz > (most_hz := rig.material.s_speed_m_s / (thicknesses * thickness_m)):
        raise ValueError(
            f"{_frequency_key(rig)}: plane stress fails at {spectrum.centre_hz:.3g} Hz in a plate "
            f"{thickness_m:.3g} m thick, whose waves then disperse. Stay below {most_hz:.3g} Hz"
        )


def _require_time_to_cross(rig: "WaveRig") -> None:
    """The wave must cross the specimen, reach each receiver, and echo from each corner to one."""
    corners_m = shapely.get_coordinates(rig.specimen.region.convex_hull)
    out_m, back_m, direct_m = (
        np.linalg.norm(ends_m - starts_m[:, None], axis=-1)
        for starts_m, ends_m in (
            (rig.sources_m, corners_m),
            (rig.sensors_m, corners_m),
            (rig.sources_m, rig.sensors_m),
        )
    )
    echo_m = out_m.min(axis=0) + back_m.min(axis=0)
    crossing_s = max(direct_m.max(), echo_m.max(), rig.specimen.size_m) / rig.material.p_speed_m_s
    rate_hz = rig.record.sample_rate_hz
    if rig.record.samples < (needed := ceil(crossing_s * rate_hz) + len(rig.burst)):
        raise ValueError(
            f"record.samples: the record lasts {rig.record.samples / rate_hz:.3g} s at this "
            f"sample_rate_hz, and the wave takes {needed / rate_hz:.3g} s to cross the specimen "
            f"and reach the farthest receiver. It needs at least {needed} samples"
        )
    if rig.record.samples - rig.crosstalk_samples < crossing_s * rate_hz / 2:
        raise ValueError("record.crosstalk_s: the crosstalk leaves too little of the record")


def _require_a_lattice(rig: "WaveRig") -> None:
    region, spectrum = rig.specimen.region, rig.spectrum
    wave_m = rig.material.s_speed_m_s / spectrum.centre_hz if spectrum else inf
    if rig.nodes > MOST_NODES:
        if rig.simulation.nodes:
            raise ValueError(f"simulation.nodes: at most {MOST_NODES:,} can be simulated")
        share = spacing_m(region, rig.nodes) / spacing_m(region, MOST_NODES)
        raise ValueError(
            f"{_frequency_key(rig)}: a wavelength of {wave_m:.3g} m needs {rig.nodes:,} particles "
            f"on this specimen, and at most {MOST_NODES:,} can be simulated. Stay below "
            f"{share * rig.material.s_speed_m_s / wave_m:.3g} Hz, or describe a part of the "
            "specimen, with absorbing edges"
        )
    apart_m = spacing_m(region, rig.nodes)
    if wave_m < _FEWEST_PARTICLES_A_WAVE * apart_m:
        raise ValueError(
            f"simulation.nodes: {rig.nodes:,} are too few for a wavelength of {wave_m:.3g} m. "
            f"Leave the key out, and {suitable_nodes(rig):,} are used"
        )
    if (largest_m := _largest_damage_m(rig)) < _FEWEST_PARTICLES_ALONG_DAMAGE * apart_m:
        raise ValueError(
            f"damage: even the largest, {largest_m:.3g} m, is lost among particles {apart_m:.3g} m "
            f"apart. Look for larger damage, or raise simulation.nodes from {rig.nodes:,}"
        )
    length_s = rig.record.samples / rig.record.sample_rate_hz
    if length_s > (most_s := _MOST_STEPS * apart_m / rig.material.p_speed_m_s):
        raise ValueError(
            f"record.samples: the record lasts {length_s:.3g} s, and at most {most_s:.3g} s can "
            "be simulated. Two to four crossings of the specimen are enough"
        )
