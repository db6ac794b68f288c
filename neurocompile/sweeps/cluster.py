"""Runs points on Dask: on processes of our own, or on the cluster behind a scheduler."""

import asyncio
import logging
import signal
import sys
import tempfile
import warnings
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from types import ModuleType
from typing import Any

import dask.config
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, WorkerPlugin, as_completed

from neurocompile.errors import InputError, RunError
from neurocompile.sweeps.grid import Point, Row
from neurocompile.sweeps.study import Study
from neurocompile.sweeps.work import failure, work

LOOPBACK = "127.0.0.1"
PATIENCE = 10  # seconds, for a scheduler to answer
LOCAL_SETTINGS: dict[str, Any] = {
    # Dask opens HTTP ports even with no dashboard. These serve nothing.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # A kernel may hold the interpreter for minutes, and its worker is not dead for that.
    "distributed.scheduler.worker-ttl": None,
    "distributed.scheduler.allowed-failures": 0,
    "distributed.worker.profile.enabled": False,
    # Dask would set these in our own environment. A point limits its threads itself.
    "distributed.nanny.pre-spawn-environ": {},
    "distributed.admin.tick.interval": "500ms",
}


@contextmanager
def client_for(scheduler: Any, workers: int | None, points: int) -> Iterator[Client]:
    if isinstance(scheduler, Client):
        yield scheduler
        return
    with ExitStack() as stack:
        if scheduler is None:
            scheduler = stack.enter_context(local_cluster(min(workers or CPU_COUNT, points)))
        try:
            client = Client(scheduler, timeout=PATIENCE, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"there is no Dask scheduler at {scheduler!r} ({error}).\n"
                "Give its address, such as tcp://HOST:8786, or leave it out to run here."
            ) from error
        with client:
            yield client


@contextmanager
def local_cluster(workers: int) -> Iterator[LocalCluster]:
    """On loopback, and with certificates of its own, since other users of a computer reach that."""
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        dask.config.set(LOCAL_SETTINGS | {"temporary-directory": scratch}),
        without_main(),
        LocalCluster(
            host=LOOPBACK,
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=0,
            security=True,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
            silence_logs=logging.CRITICAL + 1,
            plugins=[DeafToCtrlC()],
        ) as cluster,
    ):
        try:
            yield cluster
        finally:
            # They have nothing to save, and a point that is under way would be waited for.
            cluster.sync(dismiss, list(cluster.workers.values()))


async def dismiss(nannies: list[Any]) -> None:
    await asyncio.gather(*(each.close(timeout=0.25) for each in nannies), return_exceptions=True)


class DeafToCtrlC(WorkerPlugin):
    """A terminal sends it to workers too, which would take it for a failure of their points."""

    def setup(self, worker: Any) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


@contextmanager
def without_main() -> Iterator[None]:
    """A new process would run the caller's script again, and with it this very sweep."""
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def outcomes(
    study: Study, points: list[Point], scheduler: Any, workers: int | None
) -> Generator[tuple[Point, Row], None, None]:
    """In the order in which they finish."""
    with client_for(scheduler, workers, len(points)) as client:
        yield from outcomes_on(client, study if scheduler is None else study.packed(), points)


def outcomes_on(client: Client, study: Study, points: list[Point]) -> Iterator[tuple[Point, Row]]:
    with warnings.catch_warnings(action="ignore"):  # Dask warns of large files, sent once here.
        # As a task and not as scattered data, so that it outlives any worker.
        shared = client.submit(same, study, pure=False)
    suspects = []
    for point, row in attempts(client, shared, points):
        if row is None:
            suspects.append(point)
        else:
            yield point, row
    # Dask blames all the points that a dead worker held, so each gets a try by itself.
    for suspect in suspects:
        for point, row in attempts(client, shared, [suspect]):
            yield point, row or failure("its worker died each time: it may be out of memory.")


def same(study: Study) -> Study:
    return study


def attempts(client: Client, study: Any, points: list[Point]) -> Iterator[tuple[Point, Row | None]]:
    """None for a point whose workers died."""
    futures = dict(
        zip(client.map(work, [study] * len(points), points, pure=False), points, strict=True)
    )
    try:
        for future in as_completed(futures, loop=client.loop):
            try:
                row = future.result()
            except KilledWorker:
                row = None
            except Exception as error:  # `work` raises nothing, so this is the cluster's.
                raise RunError(
                    f"the cluster failed ({type(error).__name__}: {' '.join(str(error).split())})."
                    "\nSee that it has the same packages as this computer, and sweep again."
                ) from error
            yield futures.pop(future), row
    finally:
        for future in futures:
            future.release()
