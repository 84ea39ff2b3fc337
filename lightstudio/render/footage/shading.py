"""How a clip's points get their light."""

import math
from dataclasses import replace

import numpy as np

from lightstudio.core.records import identity_record
from lightstudio.formats.footage.footage import Footage
from lightstudio.native import abi
from lightstudio.native.device import Buffer, Device
from lightstudio.render.footage.frames import FrameSurvey, Surveying, map_size
from lightstudio.render.points.cloud import Cloud


@identity_record
class Shading:
    """All that is decided once for a shot."""

    footage: Footage
    surveying: Surveying
    grade: int
    subject: float  # its nearness
    relief: abi.Relief
    flat_layers: abi.DepthLayers | None = None  # of a photo with no depth

    def grading(self, survey: FrameSurvey) -> abi.Grading:
        grading = abi.Grading(findings=survey.findings, subject=self.subject, grade=self.grade)
        grading.has_depth = bool(self.footage.depth)
        return grading


class Shader:
    """Gives points the light of a surveyed frame."""

    def __init__(self, device: Device, shading: Shading) -> None:
        self._device, self._shading = device, shading
        cells = math.prod(map_size(shading.footage.colours.aspect))
        self._cells = device.empty(abi.CELL_PLANES * cells // abi.COARSE**2, np.float32)
        self._graded = device.empty(4 * cells, np.float32)

    def shade(
        self, survey: FrameSurvey, *clouds: tuple[Cloud, Buffer], places: bool = False
    ) -> None:
        """Each cloud comes with the weights that it has where nothing masks it."""
        shading, run = self._shading, self._device.run
        grading, graded = shading.grading(survey), self._graded
        run("grade_frame", abi.GradeFrameArgs(grading=grading, cells=self._cells, graded=graded))
        for cloud, weights in clouds:
            args = abi.ShadeArgs(maps=survey.findings.maps, graded=graded, cloud=cloud.native)
            args.weights = weights if shading.grade == abi.OWN_COLOURS else None
            args.relief, args.places = shading.relief, places or bool(shading.footage.depth)
            run("shade", args)


def copy_with_weights(cloud: Cloud) -> tuple[Cloud, Buffer]:
    planes, upload = cloud.device.download(cloud.planes), cloud.device.upload
    return replace(cloud, planes=upload(planes)), upload(planes[abi.WEIGHT].copy())
