"""A client of a remote scheduler, or of a cluster that is started here."""

import logging
import signal
import socket
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lightstudio.core.errors import ClusterError, InputError, reason
from lightstudio.core.extras import add_extra

SCHEDULER_PORT = 8786
CONNECT_TIMEOUT = 5  # seconds
MAX_HANDSHAKE_SIZE = 1 << 16  # bytes


def require_dask() -> None:
    if not all(map(find_spec, ("distributed", "cryptography"))):
        raise InputError(f"--cluster and --workers need Dask: {add_extra('cluster')}")


def _not_a_scheduler(address: str, cause: str) -> ClusterError:
    fix = "give the address that `dask scheduler` printed, not a worker's or its dashboard's"
    if address.startswith("tls:"):
        fix = "check the address, and Dask's distributed.comm.tls settings"
    return ClusterError(f"{address} does not answer as a Dask scheduler ({cause}): {fix}")


def _sends_handshake(connection: socket.socket) -> bool:
    """A scheduler speaks first, and begins with the length of its short handshake."""
    try:
        with connection.makefile("rb") as stream:
            return 0 < int.from_bytes(stream.read(8), "little") < MAX_HANDSHAKE_SIZE
    except OSError:
        return False


def reachable(address: str) -> str:
    """Checks an address and gives it in full. Dask would retry a closed port, and wait for ever
    at one that never answers."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        host, port = parts.hostname, parts.port or SCHEDULER_PORT
    except ValueError:
        host = None
    if not host or parts.scheme not in ("tcp", "tls") or parts.path.strip("/"):
        raise InputError(f'--cluster "{address}" is no scheduler: write it as tcp://host:8786')
    full = f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port}"
    try:
        connection = socket.create_connection((host, port), CONNECT_TIMEOUT)
    except (OSError, UnicodeError) as error:
        raise ClusterError(
            f"{full} cannot be reached: {reason(error)}: start `dask scheduler` there, "
            "or check the address and the firewall"
        ) from None
    with connection:
        if parts.scheme == "tcp" and not _sends_handshake(connection):
            raise _not_a_scheduler(full, "it gave no greeting")
    return full


@contextmanager
def _quiet_dask() -> Iterator[Any]:
    """Silences Dask's log. The failures that matter are raised as ClusterErrors."""
    import distributed

    for name in "distributed", "tornado", "asyncio":
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="distributed")
        yield distributed


@contextmanager
def remote_client(address: str) -> Iterator[Any]:
    with _quiet_dask() as dask:
        client = dask.Client.__new__(dask.Client)
        try:
            client.__init__(address, timeout=CONNECT_TIMEOUT, set_as_default=False)
        except Exception as error:  # Dask passes on whatever the other end caused
            # Left half open, it would try to close when it is collected, and time out.
            client.status = "closed"
            raise _not_a_scheduler(address, reason(error)) from None
        with client:
            yield client


@contextmanager
def _terminal_signals_blocked() -> Iterator[None]:
    """Ctrl-C and a hang-up reach every process of the terminal, but it is for the render to stop
    its workers. Processes that start within this block inherit its signal mask."""
    signals = signal.SIGINT, signal.SIGHUP, signal.SIGQUIT
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signals)
    try:
        resource_tracker.ensure_running()  # which unblocks SIGINT
        signal.pthread_sigmask(signal.SIG_BLOCK, signals)
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def local_client(workers: int, threads: int, scratch: Path) -> Iterator[Any]:
    """Its workers are named 0, 1 and so on."""
    with _quiet_dask() as dask, ExitStack() as stack:
        from dask import config

        # Dask sends this path as UTF-8, which not every path is.
        if str(scratch).isprintable():
            stack.enter_context(config.set({"temporary-directory": str(scratch)}))
        try:
            with _terminal_signals_blocked():
                cluster = dask.LocalCluster(
                    n_workers=workers,
                    threads_per_worker=threads,
                    host="127.0.0.1",
                    dashboard_address="127.0.0.1:0",
                    scheduler_kwargs={"dashboard": False},
                    # Whoever can reach a scheduler can run code on it, so this has keys of its own.
                    security=True,
                    memory_limit=0,
                    silence_logs=logging.CRITICAL + 1,
                )
                stack.enter_context(cluster)
        except (OSError, RuntimeError) as error:
            raise ClusterError(
                f"the workers did not start ({reason(error)}): ask for fewer, or for none"
            ) from None
        yield stack.enter_context(dask.Client(cluster, set_as_default=False))
