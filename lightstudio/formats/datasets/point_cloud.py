"""Starting points from a PLY."""

from pathlib import Path

import numpy as np

from lightstudio.core.errors import reading
from lightstudio.formats import ply
from lightstudio.formats.captures import plain_ply
from lightstudio.formats.captures.capture_file import CaptureFile
from lightstudio.formats.datasets.listing import StartingPoints

GREY = 128


def read_point_cloud(path: Path) -> StartingPoints:
    source = CaptureFile(path)
    with reading(path), np.errstate(all="ignore"):
        source.head()  # refuses what is not a file with contents
        header = ply.read_header(source)
        if not header.require("vertex", []).count:
            return StartingPoints()
        cloud = plain_ply.read(header)
    colours = np.full((3, len(cloud)), GREY, np.uint8) if cloud.color is None else cloud.color
    return StartingPoints(cloud.position.T, colours.T)
