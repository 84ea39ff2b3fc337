"""Photos of a made-up room, posed by the real pycolmap."""

import logging
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image
from PIL.ExifTags import Base
from support.helpers import contents_here

from lightstudio import InputError, LightstudioError
from lightstudio.formats.datasets.pixels import read_photo
from lightstudio.formats.datasets.reader import read_dataset
from lightstudio.formats.ffmpeg import find_ffmpeg
from lightstudio.train.posing import posed_dataset
from lightstudio.train.posing.photos import find_photos

pytest.importorskip("pycolmap")

WIDTH, HEIGHT, FOCAL = 200, 150, 200
ANGLES = np.radians([21, 33, 45, 57, 69])
SECRET = "Secret Lane"


def camera(angle):
    position = np.array([3 * np.cos(angle), 3 * np.sin(angle), 1.7])
    forward = -position / np.linalg.norm(position)
    right = np.array([-np.sin(angle), np.cos(angle), 0])
    return position, np.array([right, np.cross(forward, right), forward])


def view(angle):
    """Of a corner, whose three walls are covered in blotches."""
    position, axes = camera(angle)
    y, x = np.mgrid[: 2 * HEIGHT, : 2 * WIDTH] / 2 + 0.25
    rays = np.dstack([x - WIDTH / 2, y - HEIGHT / 2, np.full_like(x, FOCAL)]) @ axes
    distances = np.where(rays < 0, -position / np.minimum(rays, -1e-9), np.inf)
    hits = position + rays * distances.min(axis=2, keepdims=True)
    cells = np.floor(hits * 14 + 0.5).astype(int) % 64
    levels = np.random.default_rng(0).integers(0, 256, (64, 64, 64, 3), np.uint8)
    return Image.fromarray(levels[tuple(cells.transpose(2, 0, 1))]).reduce(2)


def save(image, path, orientation=1, **tags):
    exif = Image.Exif()
    exif[Base.Orientation], exif[Base.Artist] = orientation, SECRET
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = SECRET
    exif.get_ifd(ExifTags.IFD.Exif).update({Base[name]: value for name, value in tags.items()})
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    image.save(path, exif=exif.tobytes(), quality=95, comment=SECRET)


def blanks(*names):
    for name in names or ("photos/a.jpg", "photos/b.jpg", "photos/c.jpg"):
        save(Image.new("RGB", (40, 30)), name)


def pose(source="photos", folder="out.poses", **options):
    return posed_dataset(Path(source), Path(folder), 1600, **options)


def assert_true_to_the_room(photos):
    found, true = np.array([one.axes for one in photos]), np.array([camera(a)[1] for a in ANGLES])
    assert found @ found[0].T == pytest.approx(true @ true[0].T, abs=0.03)
    assert len({photo.lens for photo in photos}) == 1
    assert photos[0].lens.fx == pytest.approx(FOCAL, rel=0.05)


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The photos are stored on their sides. A phone's tilt gave the first the wrong tag."""
    folder = tmp_path_factory.mktemp("room")
    for number, angle in enumerate(ANGLES):
        stored = view(angle).transpose(Image.Transpose.ROTATE_90)
        path = folder / "photos" / f"café {number + 8}.{'png' if number == 2 else 'JPG'}"
        save(stored, path, 6 if number else 1, FocalLengthIn35mmFilm=35)
    save(Image.new("RGB", (HEIGHT, WIDTH)), folder / "photos" / "pocket.jpg")
    pose(folder / "photos", folder / "out.poses", threads=1)
    return folder


@pytest.fixture
def room(first_run):
    shutil.copytree(first_run, Path(), dirs_exist_ok=True)


def test_kept_poses_are_true_and_need_no_pycolmap(room, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "pycolmap", None)
    dataset = pose()
    assert_true_to_the_room(dataset.photos)
    assert [photo.path for photo in dataset.photos[1:3]] == [
        Path("photos/café 9.JPG"),
        Path("photos/café 10.png"),
    ]
    assert np.array_equal(read_photo(dataset.photos[2], 1600).rgb, view(ANGLES[2]))
    assert len(dataset.points) > 100
    assert "1 of 6 photos could not be placed (pocket.jpg): too little detail" in caplog.text
    project = read_dataset(Path("out.poses"), 1600)
    assert [one.position for one in project.photos] == [one.position for one in dataset.photos]
    blanks("photos/pocket.jpg")
    with pytest.raises(InputError, match="pip install 'pycolmap"):
        pose()


def test_no_tag_reaches_the_folder(room):
    for name, data in contents_here().items():
        assert (SECRET.encode() in data) == name.startswith("photos")
    with Image.open(next(Path("out.poses/images").iterdir())) as copy:
        assert not copy.getexif()


def test_a_spoilt_folder_is_made_again_quietly_with_the_same_bytes(room, capfd):
    before = contents_here()
    Path("out.poses/sparse/0/images.bin").unlink()
    Path("out.poses/.DS_Store").touch()
    pose(threads=3)
    assert contents_here() == before
    assert capfd.readouterr() == ("", "")


def test_a_turned_video():
    for number, angle in enumerate(ANGLES):
        view(angle).transpose(Image.Transpose.ROTATE_90).save(f"{number}.png")
    ffmpeg = [find_ffmpeg(), "-loglevel", "error"]
    subprocess.run([*ffmpeg, "-i", "%d.png", "-crf", "10", "side.mp4"], check=True)
    turn = ["-display_rotation", "-90", "-i", "side.mp4", "-metadata", f"title={SECRET}"]
    subprocess.run([*ffmpeg, *turn, "-c", "copy", "my 100%d walk.mov"], check=True)
    dataset = pose("my 100%d walk.mov")
    assert_true_to_the_room(dataset.photos)
    assert read_photo(dataset.photos[0], 1600).rgb.shape == (HEIGHT, WIDTH, 3)
    holders = [name for name, data in contents_here().items() if SECRET.encode() in data]
    assert holders == ["my 100%d walk.mov"]


def test_ctrl_c_ends_colmap_and_spares_the_earlier_poses(room, monkeypatch):
    blanks("photos/pocket.jpg")
    before, workers, popen = contents_here(), [], subprocess.Popen

    def start(*arguments, **options):
        workers.append(popen(*arguments, **options))
        return workers[-1]

    def interrupt(_):
        raise KeyboardInterrupt

    monkeypatch.setattr(subprocess, "Popen", start)
    monkeypatch.setattr(logging.getLogger("lightstudio.train.posing.job"), "info", interrupt)
    with pytest.raises(KeyboardInterrupt):
        pose()
    assert [worker.returncode for worker in workers] == [-9]
    assert contents_here() == before


def test_a_model_of_few_of_the_photos_is_doubted(room, caplog):
    blanks(*(f"photos/{number}.jpg" for number in range(5)))
    assert len(pose().photos) == 5
    assert "most photos were not placed" in caplog.messages[-1]


def test_no_model_is_an_error():
    blanks()
    with pytest.raises(InputError, match=r"(?s)photos: no poses could be found.*too little detail"):
        pose()
    assert list(Path().iterdir()) == [Path("photos")]


def test_a_failure_of_colmap_is_reported(monkeypatch):
    blanks()
    Path("pycolmap.py").write_text("raise ImportError('libX11 is missing')")
    monkeypatch.setenv("PYTHONPATH", str(Path.cwd()))
    with pytest.raises(LightstudioError, match=r"(?s)COLMAP failed.*libX11 is missing"):
        pose()


@pytest.mark.parametrize(
    ("source", "folder", "message"),
    [
        ("two", "new.poses", "two: it has 2 photos"),
        ("two/a.jpg", "new.poses", "it has 1 photo,"),
        ("notes.txt", "new.poses", "this is not a video"),
        ("gone.mp4", "new.poses", "cannot be read"),
        ("photos", "two", "holds a.jpg, which lightstudio did not write"),
        ("photos", "notes.txt", "this is not a folder"),
        ("photos", "photos", "in place of the input"),
        ("out.poses/images", "out.poses", "in place of the input"),
        ("photos", "out.poses", "holds sparse/mine.txt, which lightstudio did not write"),
    ],
)
def test_bad_input_changes_nothing(room, source, folder, message):
    blanks("two/a.jpg", "two/b.jpg", "photos/new.jpg")
    for name in "notes.txt", "out.poses/sparse/mine.txt":
        Path(name).write_text("mine")
    before = contents_here()
    with pytest.raises(InputError, match=message):
        pose(source, folder)
    assert contents_here() == before


def test_which_files_are_photos(room):
    shutil.rmtree("photos")
    blanks("day 1/a.jpg", "day 2/a.jpg", "day 2/._a.jpg", "masks/day 1/a.png")
    Path("day 2/loop").symlink_to("..")
    found = [(photo.name, photo.mask) for photo in find_photos(Path())]
    assert found == [("day 1/a.jpg", Path("masks/day 1/a.png")), ("day 2/a.jpg", None)]
    blanks("images/b.jpg", "cover.png")
    assert [photo.name for photo in find_photos(Path())] == ["b.jpg"]


def test_each_focal_length_is_a_camera():
    image = Image.new("RGB", (40, 30))
    sensor = {"FocalPlaneXResolution": 1000, "FocalPlaneResolutionUnit": 3, "ExifImageWidth": 4000}
    save(image, "a.jpg", FocalLengthIn35mmFilm=26)
    save(image, "b.jpg", FocalLength=50, **sensor)
    save(image, "c.jpg", FocalLengthIn35mmFilm=26)
    save(image, "d.jpg", FocalLengthIn35mmFilm=0)
    photos = find_photos(Path())
    assert [photo.camera for photo in photos] == [0, 1, 0, 2]
    assert [one.focal_length for one in photos] == pytest.approx([0.6, 1, 0.6, None], abs=0.01)
