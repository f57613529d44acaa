"""Simulation on a real Dask cluster, on the loopback interface."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

from app.rigs import load_rig
from training.cli import main
from training.scoring.trials import Trials, cases
from training.simulator import Stream
from training.supply import Supply
from training.workers import open_workers

SPECIMENS = 24
WORKER = ["-m", "distributed.cli.dask_worker", "--no-nanny", "--no-dashboard", "--nthreads", "1"]
LOOPBACK = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]


def simulate(rig, out, *options):
    main(["simulate", str(rig), "--count", str(128 * SPECIMENS), "--out", out, *options])
    return {path.name: dict(np.load(path)) for path in sorted(Path(out).glob("*.npz"))}


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and two workers in a folder of their own."""
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:
        command = [sys.executable, *WORKER, *LOOPBACK, local.scheduler_address]
        workers = [
            subprocess.Popen([*command, "--local-directory", "."], cwd=elsewhere) for _ in range(2)
        ]
        try:
            with Client(local, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_cluster_that_loses_a_worker_gives_the_local_data(
    rig_files, tmp_path, cluster, monkeypatch
):
    address, workers = cluster
    # The folder is named from here, so a worker that wrote to it would miss it.
    monkeypatch.chdir(tmp_path)
    with ThreadPoolExecutor(1) as background:
        remote = background.submit(simulate, rig_files["ert"], "remote", "--scheduler", address)
        while not (remote.done() or Path(f"remote/specimen-{SPECIMENS // 2 - 1:06}.npz").exists()):
            time.sleep(0.005)
        workers[0].kill()
        assert len(list(Path("remote").glob("*.npz"))) < SPECIMENS
        data = remote.result(timeout=120)
    assert len(data) == SPECIMENS
    np.testing.assert_equal(data, simulate(rig_files["ert"], "local", "--jobs", "1"))
    assert not list((tmp_path / "elsewhere").rglob("*.npz"))

    def scored(supply):
        drawn = cases(load_rig(rig_files["ert"]), Stream.TEST, Trials(12, 0, 4, supply))
        return [case.values for case in drawn]

    with open_workers(1, address) as remaining:
        np.testing.assert_equal(scored(Supply(remaining)), scored(Supply()))


def test_a_wrong_address_is_named(rig_files, tmp_path):
    with pytest.raises(SystemExit, match="no Dask scheduler answers at nonsense://x"):
        simulate(rig_files["ert"], str(tmp_path), "--scheduler", "nonsense://x")
