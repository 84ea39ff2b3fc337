"""The collapse stage alone, on noise that fills every level and its padding."""

import numpy as np
import pytest

from lightstudio.native import abi
from lightstudio.render.pyramid import bloom_shares, coarse_cells, lay_out

# A GPU cuts levels into strips and windows, whose edges these sizes fall on or beside.
SIZES = (16, 16), (17, 33), (111, 47), (112, 48), (250, 45), (253, 97), (517, 259), (2100, 1030)


def cells_of(plane, level, margin):
    whole = plane[level.origin - abi.PAD * (level.stride + 1) :].reshape(-1)
    rows = whole[: level.stride * (level.height + 2 * abi.PAD)].reshape(-1, level.stride)
    start = abi.PAD - margin
    return rows[start : abi.PAD + level.height + margin, start : abi.PAD + level.width + margin]


def collapsed(device, light, size, side, bloom):
    pyramid = lay_out(size)
    layer = abi.Layer(light=(planes := device.upload(light.copy())), style=abi.STYLE_LIGHT)
    layer.glow = device.zeros((len(light), coarse_cells(pyramid)), np.float32)
    layer.keep, layer.bloom, layer.widest_bloom = bloom_shares(side, bloom)
    device.run("collapse", abi.Layers(pyramid=pyramid, layer=(layer,), count=1))
    return np.array([cells_of(plane, pyramid.level[1], 1) for plane in device.download(planes)])


def doubled(cells):
    """Along the first axis, from cells with a margin of one to twice as many with the same."""
    before, after = cells[:-1], cells[1:]
    return (
        np.stack([3 * before + after, before + 3 * after], axis=1).reshape(-1, cells.shape[1]) / 8
    )


def halved(cells):
    """Along the first axis, from cells with a margin of three to half as many with one."""
    return (cells[:-3:2] + 3 * cells[1:-2:2] + 3 * cells[2:-1:2] + cells[3::2]) / 4


def oracle(plane, size, side, bloom):
    pyramid, (keep, shown, _) = lay_out(size), bloom_shares(side, bloom)
    levels = pyramid.level[: pyramid.levels]
    own = [cells_of(plane, level, 1).astype(float) for level in levels]
    glows, finer = [None], cells_of(plane, levels[0], 4)[1:, 1:].astype(float)
    for cells in own[1:]:
        glows.append(cells + halved(halved(finer).T).T[: len(cells), : cells.shape[1]])
        finer = np.pad(glows[-1], (2, 3))
    total = own[-1]
    for index in range(len(levels) - 2, 0, -1):
        above = doubled(doubled(total).T).T[: len(own[index]), : own[index].shape[1]]
        total = above + keep[index] * own[index] + shown[index] * glows[index]
    return total


@pytest.mark.parametrize(("side", "bloom"), [(1080, 0), (1080, 0.4), (20, 0.4), (60, 1), (4000, 1)])
@pytest.mark.parametrize("size", SIZES, ids=str)
def test_collapse_agrees_with_the_oracle_and_the_cpu(cpu, device, size, side, bloom):
    light = np.random.default_rng(0).random((abi.LIGHT_CHANNELS, lay_out(size).cells), np.float32)
    found = collapsed(device, light, size, side, bloom)
    np.testing.assert_allclose(found[1], oracle(light[1], size, side, bloom), rtol=1e-5)
    assert np.array_equal(found, collapsed(cpu, light, size, side, bloom))
