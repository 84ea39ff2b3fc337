import json
import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from lightstudio import InputError
from lightstudio.formats.datasets.dataset import Lens
from lightstudio.formats.datasets.reader import read_dataset
from lightstudio.formats.ply import write_elements

# At (0, -4, 1), looking along +y with +z up.
MATRIX = [[1, 0, 0, 0], [0, 0, -1, -4], [0, 1, 0, 1], [0, 0, 0, 1]]
LENS = {"fl_x": 50, "fl_y": 51, "cx": 31, "cy": 25, "w": 64, "h": 48}


def photos(*names, size=(64, 48)):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size).save(name)


def frame(name, **keys):
    return {"file_path": name, "transform_matrix": MATRIX} | keys


def read(*frames, name="transforms.json", longest_side=64, **keys):
    Path(name).write_text(json.dumps(keys | {"frames": frames}))
    return read_dataset(Path(), longest_side)


def names(photos):
    return [photo.name for photo in photos]


def test_blenders_layout():
    photos("train/r_2.png", "train/r_10.png", "test/r_2.png")
    angle = {"camera_angle_x": 2 * math.atan(0.5)}
    assert read(frame("./test/r_2"), name="transforms_test.json", **angle) is None
    frames = frame("./train/r_10"), frame("./train/r_2")
    dataset = read(*frames, name="transforms_train.json", **angle)
    assert names(dataset.photos) == ["train/r_2.png", "train/r_10.png"]
    assert names(dataset.test_photos) == ["test/r_2.png"]
    photo, lens = dataset.photos[0], dataset.photos[0].lens
    assert (photo.position, photo.axes) == ((0, -4, 1), ((1, 0, 0), (0, 0, -1), (0, 1, 0)))
    assert (*lens.size, lens.fx, lens.fy, lens.cx, lens.cy) == pytest.approx(
        (64, 48, 64, 64, 32, 24)
    )
    assert dataset.points.shape == dataset.colours.shape == (0, 3)


def test_nerfstudios_layout():
    listed = [f"images/{name}.jpg" for name in "abcd"]
    photos(*listed, "cutouts/a.png")
    photos(*(name.replace("images", "images_2") for name in listed), size=(32, 24))
    columns = dict.fromkeys("xyz", np.float32([1, 2])) | dict.fromkeys("rgb", np.uint8([3, 4]))
    with Path("sparse_pc.ply").open("wb") as file:
        write_elements(file, [], {"vertex": columns})
    dataset = read(
        frame(listed[0], mask_path="cutouts/a.png"),
        frame(listed[1], fl_x=70, k1=None, distortion_params=[0.1, 0.2, 0.3, 0, 0.4, 0.5]),
        *map(frame, listed[2:]),
        **LENS,
        k1=0.01,
        camera_model="OPENCV",
        ply_file_path="sparse_pc.ply",
        val_filenames=[listed[2]],
        test_filenames=[f"./{listed[3]}"],
        applied_transform=MATRIX[:3],
        longest_side=32,
    )
    a, b = dataset.photos
    assert (a.path, a.mask, b.mask) == (Path("images_2/a.jpg"), Path("cutouts/a.png"), None)
    assert a.lens == Lens((64, 48), 50, 51, 31, 25, (0.01, 0, 0, 0, 0, 0))
    assert b.lens == Lens((64, 48), 70, 51, 31, 25, (0.1, 0.2, 0.3, 0, 0, 0), (0.4, 0.5))
    assert names(dataset.test_photos) == ["d.jpg"]
    assert (dataset.points.tolist(), dataset.colours[:, 0].tolist()) == ([[1] * 3, [2] * 3], [3, 4])
    assert {Path("sparse_pc.ply"), a.mask, dataset.test_photos[0].path} < set(dataset.files)


def test_a_focal_length_with_no_size_refers_to_the_full_photo():
    photos("images/a.png")
    photos("images_2/a.png", size=(32, 24))
    assert read(frame("images/a"), fl_x=50, longest_side=8).photos[0].lens.size == (64, 48)


@pytest.mark.parametrize(
    "written",
    [".\\images\\a.jpg", "C:\\fox\\images\\a.JPG", "/gone/images/a.png", "x/images/a", "a"],
)
def test_a_path_from_another_machine_is_followed(written):
    photos("images/a.jpg")
    assert read(frame(written), **LENS).photos == read(frame("images/a.jpg"), **LENS).photos


def test_a_scaled_matrix_of_three_rows_reads_as_a_clean_one():
    photos("a.png")
    scaled = (np.array(MATRIX[:3]) * [4, 4, 4, 1]).tolist()
    clean = read(frame("a"), **LENS)
    assert read(frame("a", transform_matrix=scaled, w="64"), **LENS).photos == clean.photos


def test_what_is_missing_is_noted_once(caplog):
    photos("a.png")
    frames = frame("a", mask_path="masks/a.png"), frame("b"), frame("c")
    (photo,) = read(*frames, **LENS, ply_file_path="gone.ply").photos
    assert photo.mask is None
    masks, points, missing = caplog.messages
    assert "masks/a.png" in masks
    assert "gone.ply" in points
    assert "2 of its 3 photos" in missing


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"camera_model": "OPENCV_FISHEYE"}, "camera model is OPENCV_FISHEYE"),
        ({"is_fisheye": True}, "camera model is OPENCV_FISHEYE"),
        ({"k4": 0.1}, "eighth power"),
        ({"fl_x": 0, "fl_y": 0}, 'no "fl_x" or "camera_angle_x"'),
        ({"fl_x": 0, "camera_angle_x": 50}, "not between 0 and 180"),
        ({"cx": math.nan}, '"cx" holds something other than a finite number'),
        ({"transform_matrix": np.transpose(MATRIX).tolist()}, "row by row"),
        ({"transform_matrix": np.diag([1, 1, -1, 1]).tolist()}, "mirrored"),
        ({"file_path": 3}, "does not name a file"),
    ],
)
def test_a_bad_frame_is_explained(keys, message):
    photos("a.png")
    with pytest.raises(InputError, match=f"transforms.json: frame 2: .*{message}"):
        read(frame("a"), frame("a") | keys, **LENS)


def test_any_value_anywhere_is_read_or_refused():
    photos("a.png")
    keys = [*LENS, *frame("a"), "camera_model", "distortion_params", "mask_path", "ply_file_path"]
    for key in *keys, "frames", "train_filenames", "test_filenames":
        for value in None, True, -1, 1e300, "", "a.png", "x\0/" + "x" * 300, [], [[1], {}], {}:
            outer = LENS | {"frames": [frame("a") | {key: value}], key: value}
            Path("transforms.json").write_text(json.dumps(outer))
            try:
                assert read_dataset(Path(), 64).photos[0].lens.fx > 0
            except InputError as error:
                message = str(error)
                assert message.startswith(("transforms.json", "a.png"))
    Path("transforms.json").write_text('{\n"frames": [')
    with pytest.raises(InputError, match=r"transforms\.json:2: the JSON is damaged"):
        read_dataset(Path(), 64)
