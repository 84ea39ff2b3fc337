"""Writes what follows from the score's keys: the manual's tables, and the JSON Schema."""

import json
import re
from pathlib import Path
from typing import get_args, get_origin

from lightstudio.score import look, tables
from lightstudio.score.animated import Animated
from lightstudio.score.keys import Key, Table, parser_in
from lightstudio.score.schema import FILE_NAME, schema_text
from lightstudio.sources import KINDS, whole_score
from lightstudio.sources.tables import CropTable

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(r"(<!-- keys: ([a-z._]+) -->\n).*?(<!-- end of keys -->)", re.DOTALL)
TABLES: dict[str, type[Table]] = {
    "score": tables.Score,
    "film": tables.FilmTable,
    "shot": tables.ShotTable,
    "layer": tables.LayerTable,
    "look": look.LookTable,
    "light": look.LightTable,
    "camera": tables.CameraTable,
    "camera.keys": tables.CameraKey,
    "transition": tables.TransitionTable,
    "text": tables.TitleTable,
    "music": tables.MusicTable,
    "react": tables.ReactTable,
    "effect": tables.EffectTable,
    "crop": CropTable,
    **{kind.table.__name__.removesuffix("Table").lower(): kind.table for kind in KINDS},
}
OWN_CASES = {"words": ["ink_words"], "text": ["subtitles", "pale"], "artwork": []}
CASES = {
    "photo": "in `photo`",
    "gaussians": "for a capture",
    "capture": "for a capture",
    "ink": "in `ink`",
    "pale": "on a pale background",
    "backdrop": "for a picture behind the shots",
    "artwork": "for a logo",
    "named_points": "with its own `react`, or its own style of `light` or `ink`",
    "layer_words": "for a layer of words",
    "picture": "for a picture",
    "light_picture": "for a picture in `light`",
    "ink_picture": "for a picture in `ink`",
    "photo_pixels": "for a picture in `photo`",
    "ink_words": "for words in `ink`",
    "light_words": "for words in `light`",
    "photo_words": "for words in `photo`",
    "photo_without_focus": "in `photo` with no `focus`",
}


def _written(value: object) -> str:
    if isinstance(value, dict):
        return f"sweeps from {_written(value['from'])} to {_written(value['to'])}"
    if value is None:
        return "guessed"
    return f"{value:,}" if type(value) in (int, float) else f"`{json.dumps(value)}`"


def _default(field: Key, table: str) -> str:
    if not (default := field.default):
        return "required"
    value, cases = default.value, default.cases
    if table in OWN_CASES:
        # These tables share some keys, and each lists only its own defaults.
        value = default.given({table})
        cases = {case: cases[case] for case in cases if case in OWN_CASES[table]}
    if value in (None, [], {}):
        return default.described
    others = (f"{_written(v)} {CASES.get(case, f'for {case}')}" for case, v in cases.items())
    return "; ".join([_written(value), *others])


def _is_animated(annotation: object) -> bool:
    return get_origin(annotation) is Animated or any(map(_is_animated, get_args(annotation)))


def table_of(name: str) -> str:
    rows = []
    for key, field in TABLES[name].model_fields.items():
        if name == "layer" and key not in tables.LayerTable.__annotations__:
            continue  # it is a shot's
        if name == "clip" and key in TABLES["picture"].model_fields:
            continue
        parser = parser_in(field.annotation)
        mark = " ~" * _is_animated(field.annotation)
        cells = f"`{key}`{mark}", _default(field, name), parser.takes if parser else ""
        rows.append((not parser, f"| {' | '.join(cells)} | {field.meaning} |\n"))
    rows.sort(key=lambda row: row[0])  # tables go last
    return "| Key | Default | Values | Meaning |\n|---|---|---|---|\n" + "".join(r for _, r in rows)


def generated() -> dict[Path, str]:
    """What each file should hold."""
    files = {ROOT / FILE_NAME: schema_text(whole_score())}
    for page in sorted(ROOT.glob("docs/**/*.md")):
        text = page.read_text("utf-8")
        files[page] = BLOCK.sub(lambda m: f"{m[1]}\n{table_of(m[2])}\n{m[3]}", text)
    return files


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, "utf-8")
