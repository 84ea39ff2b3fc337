"""Shows one frame of a clip after another, in points that keep their places."""

from dataclasses import replace

from lightstudio.core.vectors import Size
from lightstudio.formats.pictures.picture import Picture
from lightstudio.native import abi
from lightstudio.native.device import Device
from lightstudio.render.footage.frames import DeviceFrames
from lightstudio.render.footage.shading import Shader, Shading, copy_with_weights
from lightstudio.render.model import Model
from lightstudio.render.photo.layered_picture import LayeredPicture, inpaint, pixels_of
from lightstudio.render.points.cloud import Cloud


class Playhead:
    """Its model's buffers change with the frame. Nothing is decoded until something needs it."""

    def __init__(self, traced: Model, shading: Shading) -> None:
        assert isinstance(traced.body, Cloud)
        self._frames = DeviceFrames(traced.body.device, shading.footage, shading.surveying)
        self._shader = Shader(traced.body.device, shading)
        self._clouds = copy_with_weights(traced.body), copy_with_weights(traced.stars)
        photo = _FramePhoto(self._frames, shading) if shading.grade == abi.OWN_COLOURS else None
        (body, _), (stars, _) = self._clouds
        self.model = replace(traced, body=body, stars=stars, photo=photo)
        self._photo, self._number, self._is_shaded = photo, -1, False

    def move_to(self, number: int) -> None:
        if number != self._number:
            self._number, self._is_shaded = number, False
            if self._photo:
                self._photo.move_to(number)

    def shade_points(self) -> None:
        if self._is_shaded:
            return
        self._shader.shade(self._frames.survey(self._number), *self._clouds)
        if self.model.is_pigment:
            for cloud, _ in self._clouds:
                args = abi.PigmentArgs(source=cloud.native, pigment=cloud.native)
                cloud.device.run("pigment", args)
        self._is_shaded = True

    def as_still(self) -> Model:
        """The frame as a picture would be loaded."""
        self.shade_points()
        return replace(self.model, photo=self._photo and self._photo.as_picture())


class Player:
    """A frame may show one clip twice, as in a fade to itself. Each has a playhead of its own."""

    def __init__(self, traced: Model, shading: Shading) -> None:
        self.footage, self._traced, self._shading = shading.footage, traced, shading
        self._playheads: dict[int, Playhead] = {}

    def playhead(self, turn: int, number: int) -> Playhead:
        """`turn` counts the frame's earlier layers of the same source."""
        if turn not in self._playheads:
            self._playheads[turn] = Playhead(self._traced, self._shading)
        self._playheads[turn].move_to(number)
        return self._playheads[turn]


class _FramePhoto:
    def __init__(self, frames: DeviceFrames, shading: Shading) -> None:
        self._frames, self._shading, self._number = frames, shading, -1
        self.size, self.relief = shading.footage.colours.size, shading.relief
        self._layers: abi.DepthLayers | None = None
        self._textures: dict[Size, abi.Texture] = {}

    def move_to(self, number: int) -> None:
        self._number, self._layers, self._textures = number, self._shading.flat_layers, {}

    @property
    def layers(self) -> abi.DepthLayers:
        if not self._layers:
            maps = self._frames.survey(self._number).findings.maps
            self._layers = inpaint(self._frames.device, maps)[0]
        return self._layers

    def texture(self, device: Device, size: Size) -> abi.Texture:
        if size not in self._textures:
            self._textures = {size: self._frames.texture(self._number, size)[0]}
        return self._textures[size]

    def as_picture(self) -> LayeredPicture:
        frames, device = self._frames, self._frames.device
        rgb, alpha = pixels_of(device.download(frames.texture(self._number, self.size)[1]))
        nearness = frames.survey(self._number).map(abi.MAP_NEAR)
        depth = device.download(nearness).reshape(frames.size[::-1])
        mask, has_depth = None if alpha.min() == 255 else alpha, bool(frames.footage.depth)
        picture = Picture(rgb, mask, depth if has_depth else None)
        return LayeredPicture(picture, self.layers, self.relief)
