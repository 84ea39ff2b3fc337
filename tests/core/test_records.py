"""Records behave as frozen dataclasses do."""

import pickle
from dataclasses import asdict, field, replace

import pytest

from lightstudio.core.records import identity_record, record, values_of
from lightstudio.score.description import Blend


@record
class Note:
    pitch: int
    name: str = "A"
    label: str = field(default="", compare=False, repr=False)
    tied: list[int] = field(default_factory=list, hash=False)


@record
class Accent(Note):
    weight: float = 1


def test_fields_take_their_defaults():
    note = Note(69, label="tuning")
    assert asdict(note) == {"pitch": 69, "name": "A", "label": "tuning", "tied": []}
    assert note.tied is not Note(69).tied
    assert repr(Accent(60, "C")) == "Accent(pitch=60, name='C', tied=[], weight=1)"
    with pytest.raises(TypeError, match="pitch"):
        Note()


def test_equality_and_hashes_follow_the_class_and_the_fields_that_count():
    note = Note(69)
    assert len({note, Note(69, label="other"), replace(note, name="A")}) == 1
    assert len({note, Note(70), Note(69, tied=[1]), Accent(69), replace(note, name="B")}) == 5


def test_a_hash_is_no_part_of_the_values_or_of_a_pickle():
    blend = Blend(0.5, 1)
    before = pickle.dumps(blend)
    assert blend in {Blend(0.5, 1)}
    assert pickle.dumps(blend) == before
    assert pickle.loads(before) == blend
    assert values_of(blend) == {"opacity": 0.5, "shadow": 1}


def test_an_identity_record_equals_only_itself():
    @identity_record
    class Take:
        number: int

    take = Take(1)
    assert len({take, take, Take(1)}) == 2
