"""A capture's points of light, kept on disk between runs. This changes speed alone."""

import hashlib
import io
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lightstudio.core.cache import chosen_store
from lightstudio.core.revision import code_revision

Arrays = dict[str, NDArray[Any]]


def cached_arrays(key: Callable[[], str], make: Callable[[], Arrays]) -> Arrays:
    """`key` must cover all that decides what `make` gives."""
    if not (store := chosen_store()) or not (revision := code_revision()):
        return make()
    name = hashlib.sha256(f"{revision} {key()}".encode()).hexdigest()
    if (entry := store.read(name)) is not None:
        return dict(np.load(io.BytesIO(entry.data)))
    arrays, file = make(), io.BytesIO()
    np.savez(file, **arrays)  # type: ignore[arg-type]
    store.write(name, [file.getbuffer()])
    return arrays
