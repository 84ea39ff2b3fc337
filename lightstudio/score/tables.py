"""The score's tables and keys. The look's are in look.py, and each source declares its own."""

from collections import Counter
from functools import cache
from types import GenericAlias
from typing import Annotated, Any, Literal, get_args

from lightstudio.score import fields, units
from lightstudio.score.animated import Animated
from lightstudio.score.description import DEFAULT_POINTS, MOST_POINTS, EffectStage, Fit
from lightstudio.score.fields import (
    SOME,
    Colour,
    Entries,
    FileName,
    TimeField,
    Vector,
    between,
    one_of,
    whole,
)
from lightstudio.score.keys import Table, extended, key, required, setting, subtable
from lightstudio.score.look import LookTable
from lightstudio.score.moves import MOVES
from lightstudio.score.reactions import DRIVES, SIGNALS
from lightstudio.score.shipped_effects import SHIPPED
from lightstudio.score.transitions import TRANSITIONS

FORMAT = 1

Align = Literal["left", "center", "right"]
MidiTracks = Annotated[list[fields.MidiTrack], Entries(may_be_empty=False, may_be_bare=True)]
Seed = Annotated[int, whole(0, 0xFFFF_FFFF)]
ANCHORS = {"top": 0, "middle": 0.5, "bottom": 1}


def _known_format(value: object) -> int:
    if isinstance(value, bool) or units.unquoted(value) != FORMAT:
        raise ValueError(
            f"this lightstudio reads format {FORMAT}, not {units.show(value)}: upgrade lightstudio"
        )
    return FORMAT


class CameraKey(Table):
    at: TimeField | None = key("When the camera passes here.", otherwise="at a constant speed")
    position: Vector | None = key("Where the camera is.")
    target: Vector | None = key("The point that it faces.")
    fov: fields.FieldOfView | None = key("Its vertical field of view, in degrees.")
    roll: fields.Degrees | None = key("Turns it clockwise, in degrees.")


class CameraTable(Table):
    move: Annotated[str, one_of("move", MOVES)] | None = key(
        "A named camera move.",
        "glide",
        photo="zoom",
        photo_pixels="parallax",
        capture="orbit",
        layer_words="still",
        artwork="still",
    )
    amount: Animated[fields.Amount] | None = key("Scales the move. Below 0 reverses it.", 1)
    keys: Annotated[list[CameraKey], SOME] | None = key(
        "A list of views that the camera passes through on a smooth path."
    )
    ease: fields.EasingField | None = key(
        "Shapes the pace of the move or the path.", otherwise="linear"
    )
    position: Animated[Vector] | None = key("Where the camera is.", otherwise="frames the subject")
    target: Animated[Vector] | None = key(
        "The point that the camera faces and moves around.", otherwise="the subject"
    )
    up: Animated[fields.Axis] | None = key(
        "The direction that is up in the frame.", "+y", capture=None
    )
    roll: Animated[fields.Degrees] | None = key("Turns the camera clockwise, in degrees.", 0)
    fov: Animated[fields.FieldOfView] | None = key(
        "The vertical field of view, in degrees.", otherwise="fits the source"
    )
    shift: Animated[fields.Shift] | None = key(
        "Moves the image right and down without turning the camera, in frame heights.",
        otherwise="`[0, 0]`",
    )
    focus: Animated[fields.Focus] | None = key("What is sharp.", otherwise="the target")
    aperture: Animated[Annotated[float, between(0, 10)]] | None = key(
        "The blur's radius far behind the focus, in tenths of the frame's shorter side.",
        0.25,
        photo_without_focus=0,
    )
    angle: Animated[fields.Degrees] | None = key(
        "For a capture: how many degrees round the target the camera starts.", otherwise="0"
    )
    file: FileName | None = key("For a capture: a trainer's camera_path.json or cameras.json.")
    view: fields.ViewName | None = key("One view of that file. Numbers count from 0.")


class ShortTable(Table):
    """The value of its first key may stand for the whole table."""

    @classmethod
    def long_form(cls, written: object) -> object:
        return written if isinstance(written, dict) else {next(iter(cls.model_fields)): written}


class TransitionTable(ShortTable):
    type: Annotated[str, one_of("transition", TRANSITIONS)] = required("The kind of transition.")
    duration: TimeField | None = key(
        "How long it takes. It never moves a cut.", otherwise="by its type, up to half the shot"
    )
    direction: fields.Direction | None = key(
        "The way that its front or its wind travels.",
        otherwise='`"right"`; words and logos arrive in reading order',
    )
    amount: Annotated[float, between(0, 10)] = setting("Scales how far points stray.", 1)
    glow: Annotated[float, between(0, 10)] = setting("Scales how much points glow in flight.", 1)
    color: Colour | None = key(
        "The colour of the embers.",
        otherwise="amber, or the points' own for logos, ink and coloured words",
    )
    seed: Seed | None = key(
        "Another seed gives another flow.", otherwise="0, but each layer has its own"
    )
    scale: Annotated[float, between(0.1, 10)] = setting("Scales the eddies of the flow.", 1)
    ease: fields.EasingField | None = key("Shapes its pace.", otherwise="linear")


class ReactTable(ShortTable):
    to: Annotated[str, one_of("signal", SIGNALS)] = required("What in the music to follow.")
    drive: Annotated[str, one_of("drive", DRIVES)] = setting("What it changes.", "brightness")
    amount: Animated[fields.Amount] | None = key("Scales the reaction.", otherwise="1")
    decay: TimeField | None = key(
        "How long the reaction takes to die away.", otherwise="2 s for notes, or else 0.5 s"
    )
    color: Animated[Colour] | None = key(
        "The colour that points light up in.",
        otherwise="gold for notes and spectrum, or else their own",
    )
    tracks: MidiTracks | None = key(
        "The MIDI track whose notes count, or a list of tracks.", otherwise="all"
    )


Reactions = Annotated[list[ReactTable], fields.ONE_OR_MORE]


class ShotTable(Table):
    """The keys that every shot has. `score_table` adds those of each kind of source."""

    source: FileName | None = key(
        "The picture, clip, logo, traced file, capture or point cloud to show."
    )
    at: TimeField | None = key("When the shot starts.", otherwise="where the last shot ends")
    duration: TimeField | None = key(
        "How long it lasts. A marker or a bar means until then.", otherwise="usually 5 s"
    )
    points: Annotated[int, whole(1, MOST_POINTS)] | None = key(
        "How many points are drawn.",
        DEFAULT_POINTS["light"],
        photo=DEFAULT_POINTS["photo"],
        light_words=60_000,
        ink_words=60_000,
        artwork=200_000,
        photo_words=300_000,
    )
    fit: Annotated[Fit, one_of("fit", ("subject", "contain", "cover"))] | None = key(
        "Which part of a picture fills the frame.",
        "subject",
        photo="contain",
        artwork="subject",
        backdrop="cover",
    )
    position: Animated[fields.Place] | None = key("Where the source sits in the frame.", "center")
    scale: Animated[Annotated[float, between(0.01, 100)]] | None = key("Magnifies the source.", 1)
    transition: TransitionTable | None = key("How the shot comes in.", otherwise="a cut")
    exit: TransitionTable | None = key("How it leaves into the background.", otherwise="a cut")
    camera: CameraTable = subtable("The camera's move, lens and focus.")
    look: LookTable = subtable("Overrides the film's look, key by key.")
    react: Reactions | None = key("How its points react to music.", otherwise="as under [music]")


class LayerTable(ShotTable):
    at: TimeField | None = key("When the layer starts.", otherwise="0")
    duration: TimeField | None = key("How long it lasts.", otherwise="to the film's end")
    order: Annotated[int, whole(-1000, 1000)] = setting(
        "Its place from back to front. The shots are at 0, and below 0 is behind them.", 1
    )
    opacity: Animated[fields.Share] | None = key("How strongly it shows.", 1)
    shadow: Animated[fields.Share] | None = key("How much it dims what is just around it.", 0)


class TypeTable(Table):
    """What words of light and titles have in common."""

    text: fields.Text | None = key("The words to show. Line breaks are kept.")
    font: Annotated[list[FileName], fields.ONE_OR_MORE] | None = key(
        "A TTF, OTF or TTC font, or a list of them to try in order.", otherwise="Inter"
    )
    weight: Annotated[float, between(1, 1000)] | None = key(
        "The weight of a variable font, where 700 is bold.", 500, words=700
    )
    align: Annotated[Align, one_of("alignment", get_args(Align))] | None = key(
        "How the lines are aligned.", "center"
    )
    width: Annotated[float, between(0.01, 100)] | None = key(
        "Lines wrap at this share of the frame's width.", 0.88, subtitles=0.8, words=0.74
    )
    line_spacing: Annotated[float, between(0.1, 10)] | None = key(
        "The distance between baselines, in ems.", 1.2, words=1.1
    )


class TitleTable(TypeTable):
    subtitles: FileName | None = key("An SRT, WebVTT, ASS, SSA or LRC file, in place of text.")
    encoding: fields.Encoding | None = key(
        'The encoding of subtitles that are not Unicode, such as "windows-1251".', otherwise="utf-8"
    )
    at: TimeField | None = key("When the title, or the subtitles' clock, starts.", otherwise="0")
    duration: TimeField | None = key("How long it stays.", otherwise="to the film's end")
    fade: TimeField | None = key("How long it takes to fade in and out.", 0.4, subtitles=0)
    fade_in: TimeField | None = key("How long it takes to fade in.", otherwise="as fade")
    fade_out: TimeField | None = key("How long it takes to fade out.", otherwise="as fade")
    size: Animated[fields.TypeSize] | None = key(
        "The font size, as a share of the frame's shorter side.", 0.07, subtitles=0.045
    )
    color: Animated[Colour] | None = key(
        "Its colour, which no look or effect changes.", "#ffffff", pale="#16181d"
    )
    tracking: Animated[fields.Tracking] | None = key("Space added between letters, in ems.", 0)
    position: Animated[fields.TitlePlace] | None = key(
        "Where it goes in the frame.", "center", subtitles="bottom"
    )
    anchor: Annotated[str, one_of("anchor", ANCHORS)] | None = key(
        "The part of the text that sits at the position's y.", otherwise="middle"
    )
    opacity: Animated[fields.Share] | None = key("How opaque it is.", 1)
    shadow: Animated[fields.Share] | None = key(
        "The strength of a soft dark shadow around the letters.", 0, subtitles=0.85
    )


class EffectTable(Table):
    use: Annotated[str, one_of("effect", SHIPPED)] | None = key("An effect that is built in.")
    kernel: FileName | None = key("Your own .cu, .ptx, .cubin or .fatbin, in place of use.")
    entry: fields.Text | None = key(
        "The name of both the kernel and its script's function.", otherwise="the file's stem"
    )
    stage: Annotated[EffectStage, one_of("stage", get_args(EffectStage))] | None = key(
        "Whether it runs before tone mapping (hdr) or after it (ldr).", otherwise="ldr"
    )
    inputs: dict[str, Animated[fields.EffectInput]] = setting("Values for its script, by name.", {})
    connect: dict[str, fields.Text] = setting("More names for images, as a table of names.", {})
    output: fields.Text | None = key("The output that becomes the frame.", otherwise="the only one")
    at: TimeField | None = key("When the effect starts.", otherwise="0")
    duration: TimeField | None = key("How long it lasts.", otherwise="to the film's end")
    history: TimeField | None = key("How far back its memory reaches.", otherwise="to its start")


class MusicTable(Table):
    audio: FileName | None = key("The soundtrack: WAV, FLAC, MP3, Ogg, M4A, or a video with sound.")
    midi: FileName | None = key("Notes and tempo. Without audio, they are played on a piano.")
    offset: fields.Offset = setting("When the music starts. Below 0 skips into it.", 0)
    midi_offset: fields.Offset = setting("When the MIDI file starts within the audio.", 0)
    bpm: fields.Tempo | None = key(
        "A steady tempo for beats and bars.", otherwise="the MIDI's, or else the audio's"
    )
    beats_per_bar: Annotated[int, whole(1, 64)] | None = key(
        "The length of every bar.", otherwise="4 with bpm, or else the music's"
    )
    first_beat: fields.Offset | None = key(
        "When bar 1 starts within the music. It moves the beats, and not the sound.",
        otherwise="0, or where it is found in the audio",
    )
    fade_in: TimeField | None = key("How long the sound fades in for at the film's start.")
    fade_out: TimeField | None = key(
        "How long the sound fades out for at the film's end.",
        otherwise="0.5 s if the film cuts it short and is no loop",
    )
    react: Reactions | None = key("The reactions of every shot that has none of its own.")


class FilmTable(Table):
    size: fields.FrameSize = setting('The frame, such as "4k", "9:16" or "1920x800".', "1080p")
    fps: fields.Rate = setting("Frames per second.", 30)
    background: Animated[Colour] | None = key("The exact colour of an empty pixel.", "#000000")
    shutter: Animated[Annotated[float, between(0, 360)]] | None = key(
        "Motion blur, as a shutter angle. A film camera's is 180.", 0
    )
    loop: fields.Switch = setting("Makes the film's end run into its start.", False)
    seed: Seed = setting("Another seed gives other sparkle, stars, dust and flows.", 0)
    max_points: Annotated[int, whole(1, MOST_POINTS)] = setting(
        "The most points that a shot may have. Gaussians do not count.", 600_000
    )


class Score(Table):
    format: Annotated[int, fields.Parsed(_known_format, str(FORMAT), const=FORMAT)] = setting(
        "The version of the score's format.", FORMAT
    )
    film: FilmTable = subtable("Settings for the whole film.")
    look: LookTable = subtable("The look of every shot.")
    music: MusicTable = subtable("The soundtrack, and what points react to.")
    markers: dict[str, TimeField] = setting("A table of names, each for a moment of the film.", {})
    shot: Annotated[list[ShotTable], SOME] = required("The shots, in order.")
    layer: list[LayerTable] = setting("Words, logos and pictures over or behind the shots.", [])
    text: list[TitleTable] = setting("Crisp titles and subtitles over the film.", [])
    effect: list[EffectTable] = setting("Post effects, in the order that they run.", [])


@cache
def score_table(*source_tables: type[Table]) -> type[Score]:
    """The score whose shots and layers also have the keys of those tables."""
    # A table has to come before any that it inherits from.
    bases: Any = sorted(dict.fromkeys(source_tables), key=lambda table: -len(table.__mro__))
    tables = *bases, LayerTable
    keys = {(name, one.meaning) for base in tables for name, one in base.model_fields.items()}
    if twice := [name for name, count in Counter(name for name, _ in keys).items() if count > 1]:
        raise TypeError(f"two tables declare a shot's {twice[0]}: rename one, or inherit it")
    shot, layer = (extended(table.__name__, *bases, table) for table in (ShotTable, LayerTable))
    score: type[Score] = extended(
        "Score",
        Score,
        shot=(Annotated[GenericAlias(list, shot), SOME], Score.model_fields["shot"]),
        layer=(GenericAlias(list, layer), Score.model_fields["layer"]),
    )
    return score
