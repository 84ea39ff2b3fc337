"""COLMAP projects, checked against the models that pycolmap writes."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.helpers import real_input

from lightstudio import InputError
from lightstudio.formats.datasets.lenses import MODELS
from lightstudio.formats.datasets.reader import read_dataset

CAMERAS = "# a comment\n1 PINHOLE 64 48 50 51 32 24\n"
IMAGES = "1 1 0 0 0 1 2 3 1 shot 10.jpg\n\n2 0 0 2 0 1 2 3 1 shot 9.jpg\n1.5 2.5 -1 3 4 7\n"
POINTS = "7 1 2 3 10 20 30 0.5 2 1\n3 4 5 6 40 50 60 0.5\n"
NAMES = ["shot 9.jpg", "shot 10.jpg"]


def photos(folder, size=(64, 48), names=NAMES):
    for name in names:
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size).save(Path(folder, name))


def model(folder="scene/sparse/0", cameras=CAMERAS, images=IMAGES, points=POINTS, **how):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, text in {"cameras": cameras, "images": images, "points3D": points}.items():
        Path(folder, f"{name}.txt").write_text(text, **how)


def read(path="scene", longest_side=64):
    return read_dataset(Path(path), longest_side)


def written_by_pycolmap(kind="SIMPLE_RADIAL", values=(50, 32, 24, 0.1), binary=True):
    """Two rigs of two cameras each."""
    pycolmap = pytest.importorskip("pycolmap")
    pycolmap.set_random_seed(0)
    options = pycolmap.SyntheticDatasetOptions(
        num_rigs=2,
        num_cameras_per_rig=2,
        num_frames_per_rig=2,
        num_points3D=12,
        camera_width=64,
        camera_height=48,
        camera_model_id=getattr(pycolmap.CameraModelId, kind),
        camera_params=values,
    )
    truth = pycolmap.synthesize_dataset(options)
    for number, point in truth.points3D.items():
        point.color = number, 2 * number, 255
    Path("scene/sparse/0").mkdir(parents=True)
    (truth.write_binary if binary else truth.write_text)("scene/sparse/0")
    photos("scene/images", names=[image.name for image in truth.images.values()])
    return truth


def projected(photo, points):
    x, y, z = np.array(photo.axes) @ (points - photo.position).T
    x, y, lens, (p1, p2) = x / z, y / z, photo.lens, photo.lens.tangential
    r2 = x * x + y * y
    gain = np.polyval([*lens.radial[2::-1], 1], r2) / np.polyval([*lens.radial[:2:-1], 1], r2)
    u = x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
    v = y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    return np.c_[lens.fx * u + lens.cx, lens.fy * v + lens.cy]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("SIMPLE_PINHOLE", [50, 31, 25]),
        ("PINHOLE", [50, 55, 31, 25]),
        ("SIMPLE_RADIAL", [50, 31, 25, 0.1]),
        ("RADIAL", [50, 31, 25, 0.1, -0.2]),
        ("OPENCV", [50, 55, 31, 25, 0.1, -0.2, 0.01, 0.02]),
        ("FULL_OPENCV", [50, 55, 31, 25, 0.1, -0.2, 0.01, 0.02, 0.3, 0.4, 0.5, 0.6]),
    ],
)
def test_points_project_where_pycolmap_puts_them(kind, values, binary):
    truth = written_by_pycolmap(kind, values, binary)
    dataset = read()
    points = [truth.points3D[number] for number in sorted(truth.points3D)]
    assert np.array_equal(dataset.points, [point.xyz for point in points])
    assert np.array_equal(dataset.colours, [point.color for point in points])
    assert [one.name for one in dataset.photos] == sorted(i.name for i in truth.images.values())
    for photo in dataset.photos:
        image = truth.find_image_with_name(photo.name)
        expected = np.array([image.project_point(point.xyz) for point in points])
        assert projected(photo, dataset.points) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("binary", [True, False])
def test_a_fisheye_is_refused_by_name(binary):
    written_by_pycolmap("OPENCV_FISHEYE", [50, 50, 32, 24, 0, 0, 0, 0], binary)
    with pytest.raises(InputError, match=r"cameras\..*OPENCV_FISHEYE.*image_undistorter"):
        read()


def test_the_models_have_pycolmaps_numbers():
    numbers = pytest.importorskip("pycolmap").CameraModelId
    assert [int(getattr(numbers, name)) for name in MODELS] == list(range(len(MODELS)))


@pytest.mark.parametrize(
    ("folder", "named"),
    [
        ("scene/sparse/0", "scene"),
        ("scene/sparse", "scene"),
        ("scene/colmap/sparse/0", "scene"),
        ("scene", "scene"),
        ("scene/sparse/0", "scene/sparse"),
        ("scene/colmap/sparse/0", "scene/colmap/sparse/0"),
        ("scene/text", "scene/text/images.txt"),
    ],
)
def test_the_usual_layouts(folder, named):
    model(folder)
    photos("scene/images")
    dataset = read(named)
    assert [photo.path for photo in dataset.photos] == [Path("scene/images", n) for n in NAMES]
    assert [photo.position for photo in dataset.photos] == [(1, -2, 3), (-1, -2, -3)]
    assert dataset.points.tolist() == [[4, 5, 6], [1, 2, 3]]
    assert set(dataset.files) == {path for path in Path("scene").rglob("*") if path.is_file()}


def test_a_model_is_read_from_inside_its_folder(monkeypatch):
    model()
    photos("scene/images")
    monkeypatch.chdir("scene/sparse/0")
    assert read(".").photos[0].path == Path("../../images/shot 9.jpg")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_model_saved_on_windows_reads_as_a_clean_one(encoding):
    photos("scene/images/côté")
    model(images=IMAGES.replace("shot", "côté/shot"))
    clean = read()
    images = IMAGES.replace("shot", "côté\\shot").replace("\n\n", " \n").replace(".jpg", ".JPG")
    model(images=images.rstrip(), encoding=encoding, newline="\r\n")
    assert read().photos == clean.photos
    assert clean.photos[0].name == "côté/shot 9.jpg"


def test_the_largest_model_is_taken(caplog):
    model(images=IMAGES.split("\n")[0])
    model("scene/sparse/1", points="")
    photos("scene/images")
    dataset = read()
    assert (len(dataset.photos), dataset.points.shape) == (2, (0, 3))
    assert "2 separate models" in caplog.text


def test_the_smallest_copies_that_are_large_enough_are_taken():
    model()
    photos("scene/images")
    photos("scene/images_2", (32, 24), ["shot 9.png", "shot 10.png"])
    photos("scene/images_4", (16, 12))
    photos("scene/images_8", (8, 6), NAMES[:1])
    taken = {side: read("scene", side).photos[0].path.parent.name for side in (8, 17, 32, 33, 99)}
    assert taken == {8: "images_4", 17: "images_2", 32: "images_2", 33: "images", 99: "images"}
    shutil.rmtree("scene/images")
    photo = read().photos[0]
    assert (photo.path, photo.name) == (Path("scene/images_2/shot 9.png"), "shot 9.png")
    assert photo.lens.size == (64, 48)


def test_masks_are_found_under_either_name():
    model()
    photos("scene/images")
    photos("scene/masks", (32, 24), masks := ["shot 9.jpg.png", "shot 10.png"])
    assert [photo.mask.name for photo in read().photos] == masks
    photos("scene/masks", (32, 32), masks)
    with pytest.raises(InputError, match=r"shot 10\.png: it is 32x32.*whole photo"):
        read()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: shutil.rmtree("scene"), "scene: cannot be read"),
        (lambda: shutil.rmtree("scene/images"), "are not in scene/images: put them there"),
        (lambda: photos("scene/images", (60, 48)), "60x48, which is not the shape.*not cropped"),
        (lambda: photos("scene/images", (48, 64)), "turn it back"),
        (lambda: Path("scene/images/shot 9.jpg").write_text("x"), "9.jpg: this is not a picture"),
        (lambda: Path("scene/sparse/0/cameras.txt").unlink(), "no cameras.bin or cameras.txt"),
        (lambda: model(cameras=CAMERAS.replace("51 ", "")), "cameras.txt:2: .* takes 4 finite"),
        (lambda: model(cameras=CAMERAS.replace("1 P", "2 P")), "camera 1, which the model lacks"),
        (lambda: model(images=IMAGES.replace("0 2 0", "0 nan 0")), "9.jpg has no valid rotation"),
        (lambda: model(images="# none"), "lists no photos"),
        (lambda: model(points="1 1 2 3 300 0 0"), "points3D.txt:1: this line is not a point"),
        (lambda: model(points="version https://git-lfs"), "git lfs pull"),
    ],
)
def test_bad_input_is_explained(spoil, message):
    model()
    photos("scene/images")
    spoil()
    with pytest.raises(InputError, match=message):
        read()


@pytest.mark.parametrize("suffix", ["bin", "txt"])
@pytest.mark.parametrize("stem", ["cameras", "images", "points3D"])
def test_a_damaged_model_is_refused_or_finite(stem, suffix):
    written_by_pycolmap(binary=suffix == "bin")
    path, random, refused = Path(f"scene/sparse/0/{stem}.{suffix}"), np.random.default_rng(1), 0
    whole = path.read_bytes()
    for attempt in range(40):
        place, is_cut = random.integers(len(whole)), attempt % 4 == 0
        noise = random.choice(list(b"\xff\x7f\0 \n-e9n"), 3).astype(np.uint8).tobytes()
        path.write_bytes(whole[:place] + (b"" if is_cut else noise + whole[place + 3 :]))
        try:
            dataset = read()
        except InputError:
            refused += 1
        else:
            assert not (is_cut and suffix == "bin")
            assert np.isfinite(dataset.points).all()
            assert np.isfinite([[*one.axes, one.position] for one in dataset.photos]).all()
    assert refused >= 10


def test_bare_photos_and_videos_have_no_dataset():
    photos("scene")
    Path("scene/images.txt").write_text("a list of the photos")
    Path("walk.mp4").touch()
    assert read() is read("walk.mp4") is None


def test_a_real_project():
    dataset = read_dataset(real_input("multiview/plush"), 1600)
    assert (len(dataset.photos), len(dataset.points)) == (97, 25784)
    assert dataset.photos[0].lens.radial[0] == pytest.approx(0.032, abs=1e-3)
