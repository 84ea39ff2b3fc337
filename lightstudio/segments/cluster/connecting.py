"""A client of someone's scheduler, or of a cluster that is started here."""

import logging
import socket
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from lightstudio.errors import ClusterError, InputError, reason

SCHEDULER_PORT = 8786
PATIENCE = 5  # seconds
LONGEST_GREETING = 1 << 16  # bytes


def require_dask() -> None:
    if not all(map(find_spec, ("distributed", "cryptography"))):
        raise InputError(
            "--cluster and --workers need the cluster extra: in the checkout, run "
            "`pip install '.[cluster]'`"
        )


def _not_a_scheduler(address: str, cause: str) -> ClusterError:
    return ClusterError(
        f"{address} does not answer as a Dask scheduler ({cause}): give the address that "
        "`dask scheduler` printed, not its dashboard's"
    )


def _greets(connection: socket.socket) -> bool:
    """A scheduler speaks first, and begins with the length of its short greeting."""
    try:
        with connection.makefile("rb") as stream:
            return 0 < int.from_bytes(stream.read(8), "little") < LONGEST_GREETING
    except OSError:
        return False


def reachable(address: str) -> str:
    """The address in full. Dask would keep trying a closed port, and wait for ever at a silent."""
    try:
        parts = urlsplit(address if "://" in address else f"tcp://{address}")
        host, port = parts.hostname, parts.port or SCHEDULER_PORT
    except ValueError:
        host = None
    if not host or parts.scheme not in ("tcp", "tls") or parts.path.strip("/"):
        raise InputError(f'--cluster "{address}" is no scheduler: write it as tcp://host:8786')
    full = f"{parts.scheme}://{f'[{host}]' if ':' in host else host}:{port}"
    try:
        connection = socket.create_connection((host, port), PATIENCE)
    except (OSError, UnicodeError) as error:
        raise ClusterError(
            f"{full} cannot be reached: {reason(error)}: start `dask scheduler` there, "
            "or check the address and the firewall"
        ) from None
    with connection:
        if parts.scheme == "tcp" and not _greets(connection):
            raise _not_a_scheduler(full, "it gave no greeting")
    return full


@contextmanager
def _quiet_dask() -> Iterator[Any]:
    """What matters of its messages reaches the user in our own words."""
    import distributed

    for name in "distributed", "tornado", "asyncio":
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="distributed")
        yield distributed


@contextmanager
def remote_client(address: str) -> Iterator[Any]:
    with _quiet_dask() as dask:
        try:
            client = dask.Client(address, timeout=PATIENCE, set_as_default=False)
        except Exception as error:  # Dask passes on whatever the other end caused
            raise _not_a_scheduler(address, reason(error)) from None
        with client:
            yield client


@contextmanager
def local_client(workers: int, threads: int, scratch: Path) -> Iterator[Any]:
    """Its workers are named 0, 1 and so on."""
    with _quiet_dask() as dask, ExitStack() as stack:
        import dask as configured

        stack.enter_context(configured.config.set({"temporary-directory": str(scratch)}))
        cluster = dask.LocalCluster(
            n_workers=workers,
            threads_per_worker=threads,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            # Whoever can reach a scheduler can run code on it, so this one has keys of its own.
            security=True,
            memory_limit=0,
            silence_logs=logging.CRITICAL + 1,
            preload=["lightstudio.segments.cluster.local_worker"],
        )
        stack.enter_context(cluster)
        yield stack.enter_context(dask.Client(cluster, set_as_default=False))
