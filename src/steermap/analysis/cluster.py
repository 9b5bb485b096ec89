"""Run one function over many items on a Dask cluster, with a model that every worker keeps."""

import secrets
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from contextvars import copy_context
from io import BytesIO
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from steermap import __version__
from steermap.model_file.saving import read_model
from steermap.runtime.arguments import argument_style
from steermap.runtime.threads import using_threads

try:
    import dask
    import distributed
except ImportError as error:
    raise ValueError(
        "a scheduler needs Dask, which is missing. Run `pip install 'dask[array,distributed]'`, "
        "or leave the scheduler out to work on this machine."
    ) from error

Result = TypeVar("Result")

# A running scheduler answers at once, so a longer wait would only delay the error.
_CONNECT_SECONDS = 15
# Long enough for a lost worker to be restarted.
_NO_WORKER_SECONDS = 120
_POLL_SECONDS = 1
_RESUME = "The finished parts are kept: run the job again to finish it."


class _ModelPlugin(distributed.WorkerPlugin):
    """Unlike scattered data, a plugin also reaches the worker that replaces a lost one."""

    def __init__(self, model_file: bytes, work: Callable[..., Any]) -> None:
        self.model_file, self.work, self.release = model_file, work, __version__

    def setup(self, worker: Any) -> None:
        if self.release != __version__:
            raise ValueError(
                f"the worker at {worker.address} has steermap {__version__}, and this machine has "
                f"{self.release}. Install the same release on both."
            )
        self.saved = read_model(BytesIO(self.model_file), "the model")


def run_on_cluster(
    scheduler: Any, model_file: bytes, work: Callable[..., Result], items: Iterable[tuple[Any, ...]]
) -> Iterator[Result]:
    """Yield `work(saved_model, *item)` for each item, once, as the workers finish them.

    `scheduler` is an address or a Client. At most two items per thread are submitted at once. A
    Dask collection in an item is computed on the cluster first.
    """
    with (
        _connected(scheduler) as client,
        _model_on_workers(client, model_file, work) as plugin_name,
    ):
        waiting = iter(items)
        running: set[Any] = set()
        finished: SimpleQueue[Any] = SimpleQueue()
        try:
            while True:
                room = 2 * max(1, sum(client.nthreads().values())) - len(running)
                for item in islice(waiting, max(0, room)):
                    running.add(future := _submit(client, plugin_name, item))
                    future.add_done_callback(finished.put)
                if not running:
                    return
                future = _next_finished(client, finished)
                # If its worker is lost now, the part waits for another one.
                result = while_workers_remain(client, future.result)
                running.remove(future)
                future.release()
                yield result
        except distributed.KilledWorker as error:
            raise OSError(
                f"one part crashed several workers in turn: they may need more memory. {_RESUME}"
            ) from error
        except (CancelledError, distributed.comm.CommClosedError) as error:
            raise OSError(f"the scheduler was lost, or it cancelled the job. {_RESUME}") from error
        finally:
            for future in running:
                future.release()


def while_workers_remain(scheduler: Any, wait: Callable[[], Result]) -> Result:
    """Return `wait()`, a call that blocks for as long as the cluster has no worker."""
    outcome: Future[Result] = Future()
    finished: SimpleQueue[Any] = SimpleQueue()
    outcome.add_done_callback(finished.put)

    def run() -> None:
        try:
            outcome.set_result(wait())
        except BaseException as error:
            outcome.set_exception(error)

    with _connected(scheduler) as client:
        # Dask's own timeout would also end a fetch that is only slow. A daemon can be left behind.
        threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
        _next_finished(client, finished)
    return outcome.result()


@contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    try:
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OSError(
            f"no Dask scheduler answers at {scheduler} ({error}). Give the address that "
            "`dask scheduler` prints, or leave the scheduler out to work on this machine."
        ) from error
    with client:
        yield client


@contextmanager
def _model_on_workers(client: Any, model_file: bytes, work: Callable[..., Any]) -> Iterator[str]:
    plugin_name = f"steermap-{secrets.token_hex(8)}"
    try:
        client.register_plugin(_ModelPlugin(model_file, work), name=plugin_name)
        yield plugin_name
    finally:
        with suppress(Exception):  # A cluster that is gone must not hide the error that says so.
            client.unregister_worker_plugin(plugin_name)


def _submit(client: Any, plugin_name: str, item: tuple[Any, ...]) -> Any:
    values = [client.compute(value) if dask.is_dask_collection(value) else value for value in item]
    # Rows of a text file travel inside their task, so that a lost worker loses none.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "2 GB"}):
        style = argument_style.get()
        return client.submit(_run_on_worker, plugin_name, style, *values, pure=False)


def _run_on_worker(plugin_name: str, style: Any, *item: Any) -> Any:
    token = argument_style.set(style)  # Messages name arguments as the caller's own would.
    try:
        with using_threads(1):  # Dask already runs one task on each of the worker's threads.
            plugin = distributed.get_worker().plugins[plugin_name]
            return plugin.work(plugin.saved, *item)
    finally:
        argument_style.reset(token)


def _next_finished(client: Any, finished: SimpleQueue[Any]) -> Any:
    last_worker_seen = time.monotonic()
    while time.monotonic() - last_worker_seen < _NO_WORKER_SECONDS:
        with suppress(Empty):
            return finished.get(timeout=_POLL_SECONDS)
        if client.nthreads():
            last_worker_seen = time.monotonic()
    raise OSError(
        f"the cluster has had no worker for {_NO_WORKER_SECONDS} seconds. "
        f"Start one with `dask worker {client.scheduler.address}`. {_RESUME}"
    )
