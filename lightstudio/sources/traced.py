"""A traced file as a source: points that `lightstudio trace` has already placed."""

import hashlib
import logging
from pathlib import Path
from typing import Any, Self

from lightstudio.core.records import record
from lightstudio.formats import traced
from lightstudio.formats.points import Points
from lightstudio.native.device import Device
from lightstudio.render.model import Model
from lightstudio.render.points.cloud import Cloud
from lightstudio.score.compile.context import Context, WrittenShot
from lightstudio.score.overrides import Overrides
from lightstudio.score.source import PointBudget, Source, Summary
from lightstudio.sources.picture import BARE_SHOT
from lightstudio.sources.tables import PictureTable, TracedTable

log = logging.getLogger(__name__)


@record
class TracedSource(Source):
    noun = "a traced file"
    table = TracedTable
    default_cases = ("picture",)

    path: Path
    is_light: bool = True

    @classmethod
    def compile(cls, context: Context, shot: WrittenShot, budget: PointBudget) -> Self:
        why = "a traced file has its {} already: remove this, or trace it again"
        context.refuse(shot.table, shot.here, PictureTable.model_fields, why)
        return cls(budget._replace(points=shot.table.points), shot.path, shot.style == "light")

    @classmethod
    def default_score(cls, path: Path, overrides: Overrides) -> dict[str, Any]:
        score = super().default_score(path, overrides)
        score["shot"][0] |= BARE_SHOT
        return score

    @property
    def files(self) -> tuple[Path, ...]:
        return (self.path,)

    def read(self) -> Points:
        wanted, cap = self.budget.points, self.budget.cap
        points, held = traced.read(self.path, wanted or cap)
        if wanted is None and held > cap:
            log.warning(
                f"{self.name} holds {held:,} points, so its first {cap:,} are used: "
                "raise max_points under [film] for more"
            )
        elif wanted and wanted > held:
            log.warning(f"{self.name} holds only {held:,} points: trace it again for more")
        return points.first(self.budget.drawn(len(points)))

    def digest(self) -> str:
        return hashlib.sha256(traced.encode(self.read())).hexdigest()

    def inspect(self) -> Summary:
        points = self.read()
        return Summary(len(points), points.viewpoint.aspect)

    def point_count(self) -> int:
        return self.budget.points or min(traced.read(self.path, 1)[1], self.budget.cap)

    def load(self, device: Device) -> Model:
        points = self.read()
        return Model.of(Cloud.upload(device, points.graded() if self.is_light else points))
