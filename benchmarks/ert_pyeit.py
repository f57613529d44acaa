"""pyEIT's side of `ert_speed`. It runs in pyEIT's own environment, and imports nothing of ours.

    python ert_pyeit.py PROBLEM.npz JACOBIAN.npy

It prints pyEIT's version and its seconds of CPU.
"""

import sys
import time
from importlib.metadata import version

import numpy as np
from pyeit.eit.fem import EITForward
from pyeit.eit.protocol import PyEITProtocol
from pyeit.mesh import PyEITMesh


def main() -> None:
    problem = np.load(sys.argv[1])
    injections, pairs = problem["injections"], problem["pairs"]
    mesh = PyEITMesh(
        node=problem["nodes_m"],
        element=problem["triangles"],
        perm=problem["sheet_s"],
        el_pos=problem["electrode_nodes"],
        ref_node=len(problem["nodes_m"]) - 1,
    )
    every_pair = np.tile(pairs, (len(injections), 1, 1))
    protocol = PyEITProtocol(injections, every_pair, np.ones(len(injections) * len(pairs), bool))
    start = time.process_time()
    jacobian, _ = EITForward(mesh, protocol).compute_jac()
    print(version("pyeit"), time.process_time() - start)
    np.save(sys.argv[2], jacobian)


if __name__ == "__main__":
    main()
