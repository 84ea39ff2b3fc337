"""A scene in every format, and what the tests of capture files share."""

import io
import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from lightstudio import InputError
from lightstudio.formats.captures.formats import read_capture
from lightstudio.formats.captures.inria import write_ply
from support import capture_writers as write
from support.capture_writers import random_scene, saved

SCENE = random_scene(300, degree=1)
ENCODINGS = "binary_little_endian", "binary_big_endian", "ascii"
FACES = {"vertex_indices": [[0, 1, 2], [], [3, 2, 1, 0]], "flag": np.uint8([1, 2, 3])}

# The encoder, and half a step of position, log scale, rotation (in degrees), opacity and harmonics.
FORMATS = {
    "inria.ply": (write.inria_ply, (1e-6, 1e-6, 1e-4, 1e-6, 1e-6)),
    "compressed.ply": (write.compressed_ply, (0.0015, 0.0025, 0.3, 0.002, 0.016)),
    "older.ply": (lambda s: write.compressed_ply(s, False), (0.0015, 0.0025, 0.3, 0.002, 0.016)),
    "a.splat": (write.splat, (1e-6, 1e-6, 1, 0.002, 0.007)),
    "2.spz": (lambda s: write.spz(s, 2), (0.00013, 0.032, 14, 0.002, 0.0131)),
    "3.spz": (lambda s: write.spz(s, 3), (0.00013, 0.032, 0.3, 0.002, 0.0131)),
    "4.spz": (lambda s: write.spz(s, 4, bits=8), (0.002, 0.032, 0.3, 0.002, 0.0131)),
    "1.sog": (lambda s: write.zipped(write.sog_files(s, 1)), (1e-4, 0.01, 1.1, 0.004, 0.004)),
    "2.sog": (lambda s: write.zipped(write.sog_files(s, 2)), (1e-4, 0.01, 1.1, 0.002, 0.004)),
    "3.sog": (lambda s: write.zipped(write.sog_files(s, 3)), (1e-4, 0.01, 1.25, 0.005, 0.004)),
    "folder": (write.sog_files, (1e-4, 0.01, 1.1, 0.002, 0.004)),
}


def sample(name, scene=SCENE):
    return saved(name, FORMATS[name][0](scene))


def written(gaussians):
    file = io.BytesIO()
    write_ply(gaussians, file)
    return file.getvalue()


def turns(quaternions):
    return Rotation.from_quat(np.asarray(quaternions, float), scalar_first=True)


def degrees_between(a, b):
    return np.degrees((a * b.inv()).magnitude())


def gap(a, b):
    return np.abs(a - b).max()


def refusal(path):
    with pytest.raises(InputError) as raised:
        read_capture(path)
    message = str(raised.value)
    assert message.startswith(str(path))
    assert message.count(": ") >= 2
    return message


def without(columns, *names):
    return {name: column for name, column in columns.items() if name not in names}


def sog_with(key, **changes):
    meta = json.loads(write.sog_files(SCENE)["meta.json"])
    return write.sog_files(SCENE, **{key: meta[key] | changes})


def cloud_columns(kind=np.float32):
    return write.named("xyz", SCENE.position, kind)


def covariances(log_scales, quaternions):
    axes = turns(quaternions).as_matrix() * np.exp(np.asarray(log_scales, float))[:, None]
    return axes @ axes.transpose(0, 2, 1)
