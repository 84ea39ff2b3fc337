"""A contact sheet: frames from across the film, labelled with their times."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from lightstudio.output.sinks import Pixels
from lightstudio.render.film import Renderer
from lightstudio.score.timeline import Timeline
from lightstudio.score.units import SMALLEST_SIDE, format_time

CELL_SIDE = 480
GAP, LABEL_HEIGHT = 12, 26
PAPER, INK = "#17181c", "#b9bcc6"


def spread(numbers: range, count: int) -> list[int]:
    """Evenly spaced frames, from the first to the last."""
    count = min(count, len(numbers))
    return [numbers[i * (len(numbers) - 1) // max(count - 1, 1)] for i in range(count)]


def contact_sheet(timeline: Timeline, renderer: Renderer, numbers: list[int]) -> Pixels:
    longest = max(timeline.size)
    width, height = (max(side * CELL_SIDE // longest, SMALLEST_SIDE) for side in timeline.size)
    columns = min(math.ceil(math.sqrt(len(numbers) * max(height / width, 1))), len(numbers))
    rows = math.ceil(len(numbers) / columns)
    step_x, step_y = width + GAP, height + LABEL_HEIGHT + GAP
    sheet = Image.new("RGB", (columns * step_x + GAP, rows * step_y + GAP), PAPER)
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(15)
    for index, number in enumerate(numbers):
        # Drawn at twice the size, points stay as fine as they are in the film.
        frame = replace(timeline.describe(number), size=(2 * width, 2 * height))
        x, y = GAP + index % columns * step_x, GAP + index // columns * step_y
        sheet.paste(Image.fromarray(renderer.rgb(frame)).reduce(2), (x, y))
        label = f"{format_time(number / timeline.fps)}    frame {number}"
        pen.text((x, y + height + 6), label, INK, font)
    return np.asarray(sheet)
