"""Triangulates a specimen with SciPy's Delaunay. Both simulators mesh through here."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.spatial import Delaunay

from app.arrays import FloatArray, IntArray


@dataclass(frozen=True)
class Mesh:
    nodes_m: FloatArray
    """Shape [node, (x, y)]."""
    triangles: IntArray
    """Shape [triangle, corner], counter-clockwise."""


def triangulate(region: shapely.Polygon, nodes_m: FloatArray) -> Mesh:
    """Delaunay triangles of nodes that sample the region's edge and interior."""
    triangles = Delaunay(nodes_m).simplices
    x, y = nodes_m[triangles].mean(axis=1).T
    return Mesh(nodes_m, triangles[shapely.contains_xy(region, x, y)])
