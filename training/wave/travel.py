"""The shortest ways across a specimen, round its holes and inner corners."""

import numpy as np
import shapely
from scipy.sparse.csgraph import shortest_path

from app.arrays import FloatArray
from app.inference.wave.paths import Paths
from app.rigs import WaveRig

# Of the specimen's size. Outlines are simplified by so much, and a way may stray twice as far.
_SLACK_SHARE = 0.002


def path_ways_m(rig: WaveRig, points_m: FloatArray) -> FloatArray:
    """Each path's length by way of each point, [point, path]."""
    paths = Paths(rig)
    starts_m = np.vstack([rig.sources_m[paths.sources], rig.sensors_m[paths.receivers]])
    lengths_m = way_lengths_m(rig.specimen.region, starts_m, points_m)
    source, receiver = paths.ends
    return np.asarray((lengths_m[source] + lengths_m[len(paths.sources) + receiver]).T)


def way_lengths_m(region: shapely.Polygon, starts_m: FloatArray, ends_m: FloatArray) -> FloatArray:
    """[start, end]. An end that lies off the specimen is reached through its nearest point."""
    if region.convex_hull.area <= (1 + 1e-6) * region.area:
        return _apart_m(starts_m, ends_m)
    slack_m = _SLACK_SHARE * np.sqrt(region.area)
    room = region.buffer(2 * slack_m)
    shapely.prepare(room)

    def in_sight_m(first_m: FloatArray, second_m: FloatArray) -> FloatArray:
        lines = shapely.linestrings(np.stack(np.broadcast_arrays(first_m[:, None], second_m), 2))
        return np.where(shapely.covers(room, lines), _apart_m(first_m, second_m) + 1e-12, np.inf)

    bends_m = np.vstack([starts_m, shapely.get_coordinates(region.simplify(slack_m))])
    to_bends_m = shortest_path(in_sight_m(bends_m, bends_m), indices=np.arange(len(starts_m)))
    nearest = shapely.shortest_line(region, shapely.points(ends_m))
    onward_m = in_sight_m(bends_m, shapely.get_coordinates(nearest)[::2])
    ways_m = np.stack([(row[:, None] + onward_m).min(axis=0) for row in to_bends_m])
    return np.asarray(ways_m + shapely.length(nearest))


def _apart_m(first_m: FloatArray, second_m: FloatArray) -> FloatArray:
    return np.asarray(np.linalg.norm(first_m[:, None] - second_m, axis=-1))
