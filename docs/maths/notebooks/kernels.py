"""lightstudio's real project, bin and blend stages, on the CPU, in the course's own terms.

A `camera` is chapter 1's. Pictures are (height, width, 3), and transmittances (height, width).
"""

import io
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from scenes import BACKGROUND, Scene, Splats

from lightstudio.formats.captures.formats import read_capture
from lightstudio.formats.captures.gaussians import HARMONIC_0, Gaussians
from lightstudio.formats.captures.inria import write_ply
from lightstudio.native import abi
from lightstudio.native.device import CpuDevice, Device
from lightstudio.render.gaussians.buffers import NEAR
from lightstudio.render.gaussians.rasteriser import StageBuffers, bin_count, rasterise

CULLED = 0xFFFFFFFF  # as a depth
# As in kernels/shared/gaussians/ellipse.h, an ellipse's height is linear in the log of its alpha.
OPAQUE_HEIGHT, HEIGHT_PER_LOG = 0.72186547, 0.014995533 / np.log(2)
COLOUR_STEPS, COLOUR_BITS = 1 << 16, 21


@cache
def device() -> CpuDevice:
    return CpuDevice(threads=1)


def pinhole(camera) -> abi.Pinhole:
    native = abi.Pinhole(position=tuple(camera.position), near=NEAR)
    native.right, native.down, native.forward = map(tuple, camera.axes)
    native.fx = native.fy = camera.focal
    native.cx, native.cy = camera.centre
    native.width, native.height = camera.width, camera.height
    return native


def stored(scene: Scene | Gaussians) -> Gaussians:
    """The scene as lightstudio holds it, which is with the values of a PLY file."""
    if isinstance(scene, Gaussians):
        return scene
    harmonics = scene.harmonics
    if harmonics is None:
        harmonics = (scene.colours[:, None] - 0.5) / HARMONIC_0
    with np.errstate(divide="ignore"):
        logs, logits = np.log(scene.scales), np.log(scene.opacities) - np.log1p(-scene.opacities)
    columns = scene.means, logs, scene.quaternions, logits, harmonics.reshape(len(scene), -1)
    return Gaussians(np.ascontiguousarray(np.column_stack(columns).T, np.float32))


def project_args(camera, scene: Scene | Gaussians, antialiased: bool = False) -> abi.ProjectArgs:
    held = stored(scene)
    native = abi.Gaussians(planes=device().upload(held.planes), count=len(held))
    native.degree, native.antialiased = held.degree, antialiased or held.antialiased
    return abi.ProjectArgs(gaussians=native, camera=pinhole(camera))


def run_project(camera, scene: Scene | Gaussians, antialiased: bool = False) -> StageBuffers:
    """Runs the project stage, and gives the buffers that it filled."""
    args = project_args(camera, scene, antialiased)
    buffers = stage_buffers(device(), len(scene), camera.width, camera.height)
    args.projection = buffers.projection
    device().run("project", args)
    return buffers


def project(
    camera, scene: Scene | Gaussians, antialiased: bool = False
) -> tuple[Splats, np.ndarray]:
    """The splats that the project stage did not cull, and their indices in the scene."""
    buffers = run_project(camera, scene, antialiased)
    depths = device().download(buffers.depths)
    kept = np.flatnonzero(depths != CULLED)
    words = device().download(buffers.gaussians).reshape(len(depths), -1)[kept]
    x, y, slope, across, down, peak = words[:, :6].view(np.float32).astype(float).T
    yy = HEIGHT_PER_LOG / 2 / down
    xx, xy = HEIGHT_PER_LOG / 2 / across + slope * slope * yy, slope * yy
    low, high = words[:, 6:].T
    green = low >> COLOUR_BITS | high >> COLOUR_BITS << (32 - COLOUR_BITS)
    splats = Splats(
        means=np.column_stack([x, y]),
        covariances=np.column_stack([xx, xy, xy, yy]).reshape(-1, 2, 2),
        depths=depths[kept].view(np.float32).astype(float),
        opacities=np.exp((peak - OPAQUE_HEIGHT) / HEIGHT_PER_LOG),
        colours=np.column_stack([low % 2**COLOUR_BITS, green, high % 2**COLOUR_BITS])
        / COLOUR_STEPS,
    )
    return splats, kept


def bin_lists(camera, scene: Scene | Gaussians) -> dict[tuple[int, int], np.ndarray]:
    """Runs project and bin. For each bin's column and row: the scene's indices, nearest first."""
    buffers = run_project(camera, scene)
    device().run("bin", buffers.bin_args)
    entries = device().download(buffers.entries)
    return {
        (column, row): entries[start : start + count].astype(int)
        for start, count, column, row in device().download(buffers.lists).tolist()
    }


def blend(splats: Splats, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Runs bin and blend on splats of positive depth. Gives the colour and the transmittance."""
    buffers = stage_buffers(device(), len(splats), width, height)
    last_column, last_row = (width - 1) // abi.BIN_SIDE, (height - 1) // abi.BIN_SIDE
    every_bin = np.full(len(splats), last_column << 8 | last_row << 24, np.uint32)
    device().fill(buffers.gaussians, _packed(splats).ravel())
    device().fill(buffers.boxes, every_bin)
    device().fill(buffers.depths, splats.depths.astype(np.float32).view(np.uint32))
    device().run("bin", buffers.bin_args)
    image = device().empty((4, height, width), np.float32)
    args = abi.BlendArgs(image=image, projection=buffers.projection, bins=buffers.bins)
    device().run("blend", args)
    return _colour_and_transmittance(image)


def render(
    camera, scene: Scene | Gaussians, background=BACKGROUND, antialiased: bool = False
) -> np.ndarray:
    """Runs all three stages, and lays the result over a background."""
    image = device().empty((4, camera.height, camera.width), np.float32)
    rasterise(device(), project_args(camera, scene, antialiased), abi.BlendArgs(image=image))
    colour, transmittance = _colour_and_transmittance(image)
    return colour + transmittance[..., None] * background


def read(path: Path) -> Gaussians:
    """A capture in any format, through lightstudio's own reader."""
    return read_capture(path)


def read_bytes(ply: bytes) -> Gaussians:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "capture.ply")
        path.write_bytes(ply)
        return read(path)


def ply_bytes(gaussians: Gaussians) -> bytes:
    """The PLY file that lightstudio's own writer makes."""
    file = io.BytesIO()
    write_ply(gaussians, file)
    return file.getvalue()


def stage_buffers(on: Device, count: int, width: int, height: int) -> StageBuffers:
    buffers = StageBuffers(on, count, bin_count((width, height)))
    buffers.use_for(count, (width, height))
    return buffers


def _packed(splats: Splats) -> np.ndarray:
    """The words of an abi.PackedGaussian for each splat."""
    (xx, xy), (_, yy) = splats.covariances.transpose(1, 2, 0)
    falls = HEIGHT_PER_LOG / 2 / np.array([xx - xy * xy / yy, yy])
    peaks = OPAQUE_HEIGHT + HEIGHT_PER_LOG * np.log(np.clip(splats.opacities, 1e-9, 0.999))
    ellipses = np.column_stack([splats.means, xy / yy, *falls, peaks]).astype(np.float32)
    levels = np.rint(splats.colours.T * COLOUR_STEPS).clip(0, 2**COLOUR_BITS - 1)
    red, green, blue = levels.astype(np.uint32)
    low, high = red | green << COLOUR_BITS, blue | green >> (32 - COLOUR_BITS) << COLOUR_BITS
    return np.column_stack([ellipses.view(np.uint32), low, high])


def _colour_and_transmittance(image) -> tuple[np.ndarray, np.ndarray]:
    planes = device().download(image).astype(float)
    return planes[:3].transpose(1, 2, 0), planes[3]
