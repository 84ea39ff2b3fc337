"""A kind of source that the package has never seen works through the protocol alone."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import pytest
from support.helpers import frames_of, mistakes_in, noise_picture, timeline_of, write_score

from lightstudio import InputError, sources
from lightstudio.core.records import record
from lightstudio.formats.pictures.picture import Picture, read_picture
from lightstudio.render.model import Model
from lightstudio.render.points.tracer import trace_picture
from lightstudio.score.animated import Animated
from lightstudio.score.fields import between
from lightstudio.score.keys import Table, key
from lightstudio.score.source import Kind, Source, Summary
from lightstudio.score.tables import score_table

FILM = "[film]\nsize = '64x48'\nfps = 4\n[[shot]]\nduration = 2\npoints = 2000\n"


class SlidesTable(Table):
    rate: Annotated[float, between(0.1, 60)] | None = key("Slides per second.", 1)
    unread: Animated[Annotated[float, between(0, 1)]] | None = key("It can be animated.", 1)


@record
class Slides(Source):
    """A text file that lists pictures, which show in turn."""

    noun = "a list of slides"
    table = SlidesTable
    default_cases = ("picture",)

    pictures: tuple[Path, ...]
    rate: float

    @classmethod
    def compile(cls, context, shot, budget):
        pictures = (context.file(name, shot.here) for name in shot.path.read_text().split())
        return cls(budget, tuple(pictures), shot.table.rate or shot.defaults.rate)

    @property
    def files(self):
        return self.pictures

    def at(self, time):
        return replace(self, pictures=(self.pictures[int(time * self.rate) % len(self.pictures)],))

    def read(self):
        return read_picture(self.pictures[0])

    def digest(self):
        return self.read().digest()

    def inspect(self):
        self.read()
        return Summary(self.budget.drawn())

    def load(self, device):
        return Model.of(trace_picture(device, self.read(), self.budget.drawn(), "detail"))


@pytest.fixture(autouse=True)
def _slides():
    Path("talk.slides").write_text(f"{noise_picture('a.png')}\n{noise_picture('b.png', seed=1)}")
    kind = Kind(f"{__name__}:Slides", SlidesTable, lambda path: str(path).endswith(".slides"))
    sources.KINDS.insert(0, kind)
    yield
    sources.KINDS.remove(kind)


def test_each_frame_shows_what_the_source_holds_at_its_time(cpu):
    slides, a, b = (
        list(frames_of(cpu, timeline_of(f"{FILM}source = '{name}'")))
        for name in ("talk.slides", "a.png", "b.png")
    )
    assert not np.array_equal(a[4], b[4])
    assert np.array_equal(slides, a[:4] + b[4:])


def test_its_keys_are_checked_and_belong_to_it_alone():
    assert "use 0.1 to 60" in mistakes_in(f"{FILM}source = 'talk.slides'\nrate = 0")[0]
    [mistake] = mistakes_in(f"{FILM}source = 'a.png'\nrate = 2")
    assert "rate is for a list of slides, not a picture" in mistake
    [mistake] = mistakes_in(f"{FILM}source = 'talk.slides'\nmask = 'a.png'")
    assert "mask is for a picture, not a list of slides" in mistake


def test_the_commands_take_it(cli):
    score = write_score(f"{FILM}source = 'talk.slides'\nrate = 2")
    for command in ["check"], ["verify", "--update"], ["verify"]:
        assert cli(command[0], score, *command[1:])[0] == 0
    assert "does not change" in cli("export", score, "-o", "site")[1]
    assert "does not change" not in cli("export", "a.png", "--points", 2000, "-o", "plain")[1]
    assert cli("still", "talk.slides", "--size", "64x48", "-o", "bare.png")[0] == 0
    assert "Slides per second." in cli("schema")[1]


def test_a_resumed_render_sees_a_change_in_any_of_its_files(cli, store):
    render = "render", write_score(f"{FILM}source = 'talk.slides'"), "-o", "a.mkv", "--hashes"
    assert cli(*render, "before.txt", "--resume")[0] == 0
    noise_picture("b.png", seed=2)
    assert [cli(*render, "resumed.txt", "--resume")[0], cli(*render, "whole.txt")[0]] == [0, 0]
    before, resumed, whole = (Path(f"{n}.txt").read_text() for n in ("before", "resumed", "whole"))
    assert before != resumed == whole


def test_two_kinds_cannot_give_one_key_two_meanings():
    class Other(Table):
        rate: Annotated[float, between(0, 1)] | None = key("Something else.")

    class Heir(SlidesTable):
        pass

    score_table(SlidesTable, Heir)
    with pytest.raises(TypeError, match="a shot's rate"):
        score_table(SlidesTable, Other)


def test_a_picture_that_a_source_makes_may_be_empty(device):
    empty = Picture(np.zeros((8, 8, 3), np.uint8), np.zeros((8, 8), np.uint8))
    with pytest.raises(InputError, match="nothing to trace"):
        trace_picture(device, empty, 100, "even")
