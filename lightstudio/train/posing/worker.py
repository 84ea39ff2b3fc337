"""Structure from motion with pycolmap. It is run as a program, and prints each stage."""

import json
import os
import sys
import threading
from pathlib import Path
from typing import Any

import numpy as np
import pycolmap

from lightstudio.train.posing.job import FEWEST_PHOTOS, JOB, OUTCOME, Copy
from lightstudio.train.posing.pairs import choose_pairs

SEED = 0
FEATURE_SIDE, MOST_FEATURES = 1600, 4096
DOUBLED_BELOW = 1000  # pixels a side
FEW_FEATURES = 200
MOST_EXTRACTING_THREADS = 8  # each takes about 0.3 GB
REPORT_EVERY = 25  # photos placed


def reconstruct(copies: list[Copy], project: Path, scratch: Path, threads: int) -> list[str | None]:
    database, images = scratch / "database.db", project / "images"
    pycolmap.set_random_seed(SEED)
    _report(f"finding features in {len(copies):,} photos")
    _extract(copies, database, images, threads)
    with pycolmap.Database.open(database) as opened:
        ids = [opened.read_image_with_name(copy.name).image_id for copy in copies]
        pairs = choose_pairs(
            len(ids), lambda n: np.asarray(opened.read_descriptors(ids[n]).data, np.float32)
        )
    _report(f"matching {len(pairs):,} pairs of photos")
    listed = scratch / "pairs.txt"
    listed.write_text("".join(f"{copies[a].name} {copies[b].name}\n" for a, b in pairs))
    _match(database, listed, threads)
    _report("placing the cameras")
    models, kept = _map(database, images, scratch), project / "sparse" / "0"
    kept.mkdir(parents=True)
    if models:
        models[0].write_binary(kept)
    if models and (left := len(copies) - models[0].num_reg_images()):
        _report(f"trying again to place the last {left:,}, on fewer matches")
        models[:1] = _map(database, images, scratch, kept) or models[:1]
        models[0].write_binary(kept)
    return _reasons(database, ids, [set(model.reg_image_ids()) for model in models])


def _extract(copies: list[Copy], database: Path, images: Path, threads: int) -> None:
    pycolmap.Database.open(database).close()
    # Importing first numbers the photos in order, and not as their threads happen to finish.
    for camera in sorted({copy.camera for copy in copies}):
        own = [copy for copy in copies if copy.camera == camera]
        reader = pycolmap.ImageReaderOptions(camera_params=own[0].parameters)
        names = [copy.name for copy in own]
        pycolmap.import_images(database, images, pycolmap.CameraMode.SINGLE, names, reader)
    options = pycolmap.FeatureExtractionOptions(
        max_image_size=FEATURE_SIDE, num_threads=min(threads, MOST_EXTRACTING_THREADS)
    )
    with pycolmap.Database.open(database) as opened:
        side = max(max(camera.width, camera.height) for camera in opened.read_all_cameras())
    # COLMAP would double every photo, which takes three times as long. Fainter features do as well.
    options.sift.first_octave = -1 if side < DOUBLED_BELOW else 0
    options.sift.peak_threshold = 0.002
    options.sift.max_num_features = MOST_FEATURES
    pycolmap.extract_features(
        database, images, extraction_options=options, device=pycolmap.Device.cpu
    )


def _match(database: Path, pairs: Path, threads: int) -> None:
    verification = pycolmap.TwoViewGeometryOptions()
    verification.ransac.random_seed = SEED
    pycolmap.match_image_pairs(
        database,
        pycolmap.FeatureMatchingOptions(num_threads=threads),
        pycolmap.ImportedPairingOptions(match_list_path=pairs),
        verification,
        pycolmap.Device.cpu,
    )


def _map(database: Path, images: Path, scratch: Path, start: Path | None = None) -> list[Any]:
    """The models, largest first. From `start`, a model that is sound, it asks for less."""
    options = pycolmap.IncrementalPipelineOptions(
        num_threads=1,  # bundle adjustment sums in the order in which its threads finish
        random_seed=SEED,
        min_model_size=FEWEST_PHOTOS,
        # Adjusting the whole model takes most of the time, so it is done less often.
        ba_global_frames_ratio=1.4,
        ba_global_points_ratio=1.4,
        ba_global_max_refinements=3,
        ba_global_function_tolerance=1e-6,
        ba_local_function_tolerance=1e-4,
    )
    if start:
        options.multiple_models = False
        options.triangulation.ignore_two_view_tracks = False
        options.mapper.abs_pose_min_num_inliers = 15
    placed = 0

    def begin() -> None:
        nonlocal placed
        placed = 2

    def report() -> None:
        nonlocal placed
        placed += 1
        if placed % REPORT_EVERY == 0 and not start:
            _report(f"placing the cameras: {placed:,} so far")

    models = pycolmap.incremental_mapping(
        database, images, scratch / "models", options, start or "", begin, report
    )
    return sorted(models.values(), key=lambda model: -model.num_reg_images())


def _reasons(database: Path, ids: list[int], models: list[set[int]]) -> list[str | None]:
    with pycolmap.Database.open(database) as opened:
        features = {image: opened.num_keypoints_for_image(image) for image in ids}
        pairs, _ = opened.read_two_view_geometry_num_inliers()
    matched = {image for pair in pairs for image in pycolmap.pair_id_to_image_pair(pair)}

    def reason(image: int) -> str | None:
        if any(image in model for model in models):
            return None if image in models[0] else "apart"
        if features[image] < FEW_FEATURES:
            return "plain"
        return "weak" if image in matched else "unmatched"

    return list(map(reason, ids))


def _report(stage: str) -> None:
    print(stage, flush=True)


def _end_with_the_caller() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(scratch: Path) -> None:
    threading.Thread(target=_end_with_the_caller, daemon=True).start()
    pycolmap.logging.logtostderr = True  # and not to files in the temporary folder
    job = json.loads((scratch / JOB).read_text())
    copies = [Copy(*copy) for copy in job["copies"]]
    reasons = reconstruct(copies, Path(job["project"]), scratch, job["threads"])
    (scratch / OUTCOME).write_text(json.dumps(reasons))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
