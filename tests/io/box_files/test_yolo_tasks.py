"""Ultralytics' segment, pose and OBB tasks, against the same scene as plain dicts."""

import json
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask

from skcmc import evaluate_detections
from skcmc.io import read_yolo
from tests.cli.conftest import run  # noqa: F401
from tests.io.box_files.messages import misread, refused
from tests.io.box_files.scene import write
from tests.io.box_files.test_project import save_image

pytestmark = pytest.mark.usefixtures("run")  # which changes to an empty folder
EVERY_TASK = pytest.mark.parametrize("iou_type", ["segm", "keypoints", "obb"])
# Powers of two keep fractions exact. As text, "10" comes before "9".
SIZES = {"10": (512, 256), "9": (256, 1024), "a": (512, 512)}
NAMES = ["cat", "dog"]
SIGMAS = [0.05, 0.1, 0.1, 0.2]
BOX, SQUARE = "0.5 0.5 0.2 0.2", "0.1 0.1 0.6 0.1 0.6 0.6 0.1 0.6"


def scene(are_detections):
    """Return each image's classes, scores and four points an object."""
    rng, noise = np.random.default_rng(0), np.random.default_rng(1)
    images = {}
    for name in SIZES:
        diamond = np.array([[-1, 0], [0, -1], [1, 0], [0, 1]])
        points = rng.integers(70, 180, (6, 1, 2)) + diamond * rng.integers(
            15, 60, (6, 4, 1)
        )
        points = points + are_detections * noise.integers(-6, 7, points.shape)
        images[name] = rng.integers(0, 2, 6), noise.random(6), points.astype(float)
    return images


def around(points):
    low, high = points.min(axis=-2) - 2, points.max(axis=-2) + 2
    return np.concatenate([(low + high) / 2, high - low], axis=-1)


def visible(points):
    return np.dstack([points, np.tile([2, 0, 1, 2], (len(points), 1))])


def as_dicts(iou_type, are_detections):
    for name, (classes, scores, points) in scene(are_detections).items():
        shapes = {
            "obb": {"boxes": points},
            "segm": {"masks": points.reshape(-1, 1, 8).tolist()},
            "keypoints": {"keypoints": visible(points), "boxes": around(points)},
        }[iou_type]
        labels = {"labels": np.take(NAMES, classes), "scores": scores}
        yield shapes | labels | {"image_size": SIZES[name]}


def figures(pair, iou_type, **options):
    sigmas = SIGMAS if iou_type == "keypoints" else None
    options |= {"iou_type": iou_type, "sigmas": sigmas, "protocol": "coco"}
    return evaluate_detections(*pair, **options).summary()


def expected_figures(iou_type):
    pair = [list(as_dicts(iou_type, side)) for side in (False, True)]
    box_format = "cxcywh" if iou_type == "keypoints" else "xyxy"
    summary = figures(pair, iou_type, box_format=box_format)
    assert 0.2 < summary["map"] < 0.95
    return pytest.approx(summary, nan_ok=True, abs=1e-12)


def as_text(iou_type, are_detections):
    texts = {}
    for name, (classes, scores, points) in scene(are_detections).items():
        numbers = points / SIZES[name]
        if iou_type == "keypoints":
            boxes = around(points) / np.tile(SIZES[name], 2)
            numbers = np.hstack([boxes, visible(numbers).reshape(6, -1)])
        table = np.c_[classes, numbers.reshape(6, -1), scores]
        rows = table[:, : None if are_detections else -1].tolist()
        texts[f"{name}.txt"] = "\n".join(" ".join(map(str, row)) for row in rows)
    return texts


def as_json(iou_type):
    for name, (classes, scores, points) in scene(True).items():
        for c, score, own, flagged in zip(
            classes.tolist(), scores, points, visible(points), strict=True
        ):
            x, y, w, h = around(own).tolist()
            corners = own.ravel().tolist()
            (rle,) = mask.frPyObjects([corners], *SIZES[name][::-1])
            box = {"bbox": [x - w / 2, y - h / 2, w, h]}
            yield {
                "image_id": int(name) if name.isdigit() else name,
                "category_id": c + 1,
                "score": score,
            } | {
                "obb": {"rbox": [x, y, w, h, 0], "poly": corners},
                "segm": {"segmentation": rle | {"counts": rle["counts"].decode()}},
                "keypoints": box | {"keypoints": flagged.ravel().tolist()},
            }[iou_type]


def project(iou_type):
    for name, size in SIZES.items():
        save_image(f"set/images/val/{name}.png", size)
    write(Path("set/labels/val"), as_text(iou_type, False))
    write(Path("found"), as_text(iou_type, True))
    Path("found.json").write_text(json.dumps(list(as_json(iou_type))))
    shape = "kpt_shape: [4, 3]\n" * (iou_type == "keypoints")
    Path("set/data.yaml").write_text(f"val: images/val\nnames: {NAMES}\n{shape}")
    return "set/data.yaml"


def read(truth, found=None, **options):
    truth = write(Path("labels"), {"a.txt": truth})
    found = found and write(Path("found"), {"a.txt": found})
    return read_yolo(truth, found, **{"image_sizes": (100, 200)} | options)


@EVERY_TASK
@pytest.mark.parametrize("found", ["found", "found.json"])
def test_a_project(run, iou_type, found):  # noqa: F811
    pair = read_yolo(project(iou_type), found, iou_type=iou_type)
    expected = expected_figures(iou_type)
    assert figures(pair, iou_type) == expected
    assert figures(map(list, pair), iou_type) == expected
    flags = ["--sigmas", ",".join(map(str, SIGMAS))] * (iou_type == "keypoints")
    outcome = run(f"detect set/data.yaml {found} --json --iou-type {iou_type}", *flags)
    (model,) = outcome.models
    assert model["map"] == figures(pair, iou_type)["map"]
    assert "warning" not in outcome.err


@EVERY_TASK
def test_folders_and_truth_that_was_read_before(iou_type):
    options = {"names": project(iou_type), "iou_type": iou_type}
    sizes = SIZES if iou_type == "obb" else None  # the others look for the images
    truth, _ = read_yolo("set/labels/val", image_sizes=sizes, **options)
    pair = read_yolo(truth, "found", image_sizes=SIZES, iou_type=iou_type)
    assert figures(pair, iou_type) == expected_figures(iou_type)


def test_oriented_boxes_need_no_sizes_since_stretching_keeps_their_iou():
    folders = (write(Path(str(side)), as_text("obb", side)) for side in (False, True))
    summary = figures(read_yolo(*folders, iou_type="obb"), "obb")
    assert summary["map"] == pytest.approx(expected_figures("obb").expected["map"])
    assert np.isnan(summary["map_small"])


@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
def test_masks_and_poses_need_the_right_sizes(iou_type):
    line = f"0 {SQUARE}"
    with refused(f"--iou-type {iou_type}.*--image-sizes"):
        read(line, iou_type=iou_type, image_sizes=None)
    truth, _ = read(line, iou_type=iou_type)
    with refused("--image-sizes differs"):
        read_yolo(truth, iou_type=iou_type, image_sizes=(50, 50))


def test_detected_masks_of_under_three_points_are_false_positives():
    found = f"0 0.9\n0 0.5 0.5 0.8\n0 0.2 0.2 0.3 0.3 0.7\n0 {SQUARE} 0.6"
    pair = read(f"0 {SQUARE}", found, iou_type="segm")
    result = evaluate_detections(*pair, iou_type="segm")
    assert (result.tp.tolist(), result.fp.tolist()) == ([1], [3])
    assert pair[0][0]["area"].tolist() == [50 * 100]


def test_points_of_two_numbers_are_not_labelled_if_negative():
    truth, found = read(
        f"0 {BOX} 0.5 0.25 -1 -1", f"0 {BOX} 0.5 0.25 1 0 0 1 0.9", iou_type="keypoints"
    )
    assert truth[0]["keypoints"].tolist() == [[[50, 50, 1], [0, 0, 0]]]
    assert truth[0]["area"].tolist() == pytest.approx([0.53 * 20 * 40])
    assert found[0]["keypoints"][..., :2].tolist() == [[[50, 50], [0, 0]]]


def test_unsure_points_that_were_moved_to_the_origin():
    with misread("a.txt, line 1.*predictions.json"):
        read(f"0 {BOX} 0.5 0.5 2", f"0 {BOX} 0 0 0.3 0.9", iou_type="keypoints")


@EVERY_TASK
def test_no_objects_and_no_detections(iou_type):
    pair = read(f"0 {SQUARE}", "\n", iou_type=iou_type)
    assert [len(side[0]["labels"]) for side in pair] == [1, 0]
    pair = read("", f"0 {SQUARE} 0.9", iou_type=iou_type)
    assert [len(side[0]["labels"]) for side in pair] == [0, 1]


@pytest.mark.parametrize(
    ("iou_type", "truth", "found", "message"),
    [
        *(
            (task, f"0 {BOX}", None, "1: found 4.*--iou-type")
            for task in ("segm", "obb", "keypoints")
        ),
        *(
            (task, f"0 {SQUARE}", f"0 {SQUARE}", "1: found 7.*save_conf")
            for task in ("segm", "obb", "keypoints")
        ),
        ("segm", f"0 {SQUARE}\n0 {BOX}", None, "line 2: found 4"),
        ("segm", f"0 {SQUARE}", f"0 {BOX} 0.9", "found/a.txt, line 1: found 4"),
        ("segm", "0 10 10 60 10 60 60", None, "line 1.*fractions"),
        ("obb", f"0 {SQUARE}\n0 {SQUARE} 0.1 0.3", None, "line 2: found 10"),
        ("obb", "0 10 10 60 10 60 60 10 60", None, "line 1.*fractions"),
        ("keypoints", f"0 {BOX} .4 .4 1 .5 .5 1", None, "kpt_shape.*--names"),
        ("keypoints", f"0 {SQUARE}\n0 {BOX} .4 .4", None, "line 2: found 6"),
        ("keypoints", f"0 {BOX} 1e200 .4 1", None, "line 1.*finite"),
    ],
)
def test_lines_of_another_kind(iou_type, truth, found, message):
    with refused(message):
        read(truth, found, iou_type=iou_type)


def test_oriented_results_in_json():
    data = project("obb")
    options = {"names": data, "first_class_id": 1, "iou_type": "obb"}
    pair = read_yolo("set/labels/val", "found.json", **options)  # sizes are looked up
    assert figures(pair, "obb") == expected_figures("obb")
    with refused("found.json.*--iou-type.*'obb'"):
        read_yolo(data, "found.json", iou_type="bbox")
    assert figures(read_yolo(data, "found.json"), "obb") == expected_figures("obb")
    with refused(r"\[0\].poly"):
        read_yolo(data, [next(as_json("obb")) | {"poly": [1, 2]}], iou_type="obb")
    assert not len(read_yolo(data, [], iou_type="obb")[1][0]["boxes"])


def test_poses_are_not_taken_for_polygons():
    with refused("kpt_shape.*--iou-type keypoints"):
        read_yolo(project("keypoints"), iou_type="segm")


@pytest.mark.parametrize(
    "command", ["table.csv found", "set/data.yaml table.csv", "a.xml found"]
)
def test_formats_that_hold_only_boxes(run, command):  # noqa: F811
    project("segm")
    Path("table.csv").write_text("image,label,score,x1,y1,x2,y2\na,cat,1,0,0,9,9")
    Path("a.xml").write_text("<annotation></annotation>")
    error = run(f"detect {command} --iou-type segm").error
    assert "--iou-type segm" in error
    assert "'bbox'" in error


def test_sigmas_on_the_command_line(run):  # noqa: F811
    command = f"detect {project('keypoints')} found"
    assert "--sigmas" in run(f"{command} --iou-type keypoints --sigmas 0.1").error
    assert "--iou-type keypoints" in run(f"{command} --sigmas 0.1").error
