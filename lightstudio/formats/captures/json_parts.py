"""Checks the JSON of a SOG or a glTF against a model."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from lightstudio.core.text_files import decode_text
from lightstudio.formats.captures.decoding import damaged


class Part(BaseModel):
    model_config = ConfigDict(defer_build=True)  # most runs read neither format


Model = TypeVar("Model", bound=Part)


def parsed(model: type[Model], data: bytes | str, path: Path) -> Model:
    try:
        return model.model_validate_json(data if isinstance(data, str) else decode_text(data, path))
    except ValidationError as errors:
        first = errors.errors()[0]
        place = ".".join(map(str, first["loc"][-5:]))
        raise damaged(path, f"{place:.100}: {first['msg']}".lstrip(": ")) from None
