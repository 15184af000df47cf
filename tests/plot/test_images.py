"""The Displays of the worst images and the worst probes."""

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import skcmc
from examples.training_run import write_run
from skcmc import DetectionImageDisplay, RankedListDisplay
from tests.detection.scenes import quiet, random_scenes

pytestmark = quiet
BOX, OTHER = [10, 5, 30, 25], [35, 10, 55, 30]
EMPTY = {"boxes": [], "labels": [], "scores": []}


def flat(level, size=(60, 40)):
    """An image that can be told from others by its grey level."""
    return Image.new("L", size, level)


def level(ax):
    return int(ax.images[0].get_array()[0, 0, 0])


def missed_everywhere(items):
    """A result in which the last image is the worst, and the first the best."""
    y_true = [
        {"boxes": np.add([BOX] * n, np.arange(n)[:, None]), "labels": [1] * n} | item
        for n, item in enumerate(items, 1)
    ]
    return skcmc.evaluate_detections(y_true, [EMPTY] * len(items), check_input=False)


@pytest.mark.parametrize("threshold", [None, 0.5, -np.inf])
def test_the_worst_images_come_first_with_their_counts(threshold):
    y_true, y_pred = random_scenes(0, n_images=12)
    result = skcmc.evaluate_detections(y_true, y_pred)
    display = DetectionImageDisplay.from_result(
        result, lambda i: flat(i, (99, 99)), n_images=5, score_threshold=threshold
    )
    used = result.best_threshold() if threshold is None else threshold
    rows = result.rows("image", score_threshold=used)
    errors = rows["fp"] + rows["fn"]
    assert errors[display.positions].tolist() == sorted(errors)[::-1][:5]
    for ax, image in zip(display.axes_, display.positions, strict=True):
        tp, fp, fn = (rows[key][image] for key in ("tp", "fp", "fn"))
        assert level(ax) == image
        assert ax.get_title().endswith(f"{tp} found, {fp} false, {fn} missed")
        assert sum(len(part.get_paths()) for part in ax.collections) == tp + fp + fn


@pytest.mark.parametrize("scale", [1, [60, 40, 60, 40]])
def test_boxes_are_drawn_in_pixels_with_class_and_score(scale):
    y_true = [{"boxes": np.divide([BOX, OTHER], scale), "labels": ["$a$", "b"]}]
    y_pred = [{"boxes": np.divide([BOX], scale), "labels": ["$a$"], "scores": [0.8]}]
    (ax,) = DetectionImageDisplay.from_predictions(y_true, y_pred, [flat(0)]).axes_
    found, missed = (
        part.get_paths()[0].get_extents().extents for part in ax.collections
    )
    assert_allclose([found, missed], [BOX, OTHER])
    assert {text.get_text() for text in ax.texts} == {"$a$ 0.80", "b"}
    assert not any(text.get_parse_math() for text in ax.texts)


def test_masks_poses_and_oriented_boxes_are_drawn_as_they_are():
    def drawn(iou_type, **shapes):
        item = shapes | {"labels": [1]}
        display = DetectionImageDisplay.from_predictions(
            [item], [item | {"scores": [1]}], [flat(0)], iou_type=iou_type
        )
        return display.axes_[0]

    mask = np.zeros((40, 60), bool)
    mask[0:20, 10:30], mask[10:20, 20:30] = True, False
    outline = drawn("segm", masks=[mask]).collections[-1].get_paths()[0]
    centres = np.indices(mask.shape)[::-1].reshape(2, -1).T + 0.5
    assert_array_equal(outline.contains_points(centres), mask.ravel())
    diamond = [20, 5, 30, 15, 20, 25, 10, 15]
    outline = drawn("obb", boxes=[diamond]).collections[0].get_paths()[0]
    assert outline.contains_points([[20, 15], [12, 7]]).tolist() == [True, False]
    points = np.random.default_rng(0).uniform(5, 35, (17, 2))
    ax = drawn("keypoints", keypoints=[points], boxes=[[5, 5, 35, 35]])
    assert_allclose(ax.lines[0].get_xydata()[:17], points)


@pytest.mark.parametrize(
    "convert",
    [
        np.asarray,
        lambda image: np.asarray(image.convert("RGB")) / 255,
        lambda image: np.asarray(image.convert("RGB")).transpose(2, 0, 1),
        lambda image: np.asarray(image)[None],
        lambda image: (image.convert("P"), "a data set's target"),
    ],
)
def test_forms_of_an_image(convert):
    result = missed_everywhere([{}])
    (ax,) = DetectionImageDisplay.from_result(result, [convert(flat(51))]).axes_
    assert level(ax) == 51
    assert list(ax.images[0].get_extent()) == [0, 60, 40, 0]


@pytest.mark.parametrize(
    ("items", "files"),
    [
        ([{"file_name": "b.png"}, {"file_name": "a.png"}], ["b.png", "a.png"]),
        ([{"file_name": "x/1.jpg"}, {"file_name": "y/1.jpg"}], ["x/1.png", "y/1.png"]),
        ([{"image_id": "b"}, {"image_id": "a"}], ["val/b.PNG", "val/a.PNG"]),
        ([{"image_id": 139}, {"image_id": 7}], ["000139.png", "000007.png"]),
        ([{}, {}], ["a.png", "b.png"]),
    ],
)
def test_images_are_found_in_a_folder(items, files, tmp_path):
    for image, name in enumerate(files):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        flat(image).save(tmp_path / name)
    display = DetectionImageDisplay.from_result(missed_everywhere(items), tmp_path)
    assert list(map(level, display.axes_)) == [1, 0]


def test_a_group_takes_the_images_of_the_whole():
    groups = missed_everywhere([{}] * 4).by_group([*"abab"])
    display = DetectionImageDisplay.from_result(groups["b"], list(map(flat, range(4))))
    assert list(map(level, display.axes_)) == display.positions.tolist() == [3, 1]


def test_a_yolo_project_supplies_its_images(tmp_path):
    write_run(tmp_path, n_images=8)
    files = tmp_path / "data.yaml", tmp_path / "runs/detect/val/predictions.json"
    display = DetectionImageDisplay.from_predictions(*skcmc.io.read_yolo(*files))
    assert len(display.axes_) == 8
    assert display.axes_[0].images[0].get_array().shape == (240, 320, 3)


def test_bad_images_are_named_before_anything_is_drawn(tmp_path):
    result = missed_everywhere([{"file_name": "a.png"}, {"file_name": "b.png"}])
    flat(0).save(tmp_path / "a.png")

    def refused(images, message):
        with pytest.raises(ValueError, match=message):
            DetectionImageDisplay.from_result(result, images)

    refused(tmp_path, r"no file for the image 'b\.png'")
    (tmp_path / "b.png").write_bytes((tmp_path / "a.png").read_bytes()[:50])
    refused(tmp_path, r"b\.png: the image cannot be read")
    refused([flat(0), tmp_path / "c.png"], r"c\.png: the image cannot be read")
    refused(tmp_path / "nowhere", "nowhere is no folder")
    refused(None, "Pass their folder as images")
    refused([flat(0)], "images has 1 images, but 2")
    refused(np.zeros((2, 64)), r"position 1: .* \(64,\) is no image")
    refused({}.__getitem__, "position 1: there is no image")
    refused(7, "images must be a folder")
    assert not plt.get_fignums()


def test_an_image_of_another_shape_is_refused_and_a_thumbnail_is_stretched():
    truth = {
        "images": [{"id": 1, "width": 600, "height": 400}],
        "categories": [{"id": 1, "name": "cat"}],
        "annotations": [{"image_id": 1, "category_id": 1, "bbox": BOX}],
    }
    result = skcmc.evaluate_detections(*skcmc.io.read_coco(truth, []))
    (ax,) = DetectionImageDisplay.from_result(result, [flat(0)]).axes_
    assert list(ax.images[0].get_extent()) == [0, 600, 400, 0]
    with pytest.raises(ValueError, match=r"40 x 60, .* 600 x 400"):
        DetectionImageDisplay.from_result(result, [flat(0, (40, 60))])


def test_a_photo_is_turned_as_its_camera_noted(tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    flat(0, (40, 60)).save(tmp_path / "a.jpg", exif=exif)
    (ax,) = DetectionImageDisplay.from_result(missed_everywhere([{}]), tmp_path).axes_
    assert ax.images[0].get_array().shape == (40, 60, 3)


Y, LABELS = np.arange(12) % 6, np.r_[np.arange(15) % 5, -1]
CAMERAS = {"cameras": np.zeros(12, int), "gallery_cameras": np.arange(16) // 5}
SCORES = np.random.default_rng(0).normal(Y[:, None] == LABELS)


@pytest.mark.parametrize("as_mates", [False, True])
def test_ranked_lists_against_sorting(as_mates):
    is_mate = Y[:, None] == LABELS
    is_left_out = (is_mate & (np.arange(16) < 5)) | (LABELS == -1)
    truth, options = Y, {"labels": LABELS, "junk_label": -1, **CAMERAS}
    if as_mates:
        truth, options = is_mate, {"exclude": is_left_out}
    display = RankedListDisplay.from_predictions(
        truth, SCORES, flat, lambda i: flat(100 + i), n_probes=3, k=6, **options
    )
    order = np.argsort(np.where(is_left_out, np.inf, -SCORES), axis=1)
    ranks = 1 + np.take_along_axis(is_mate, order, axis=1).argmax(axis=1)
    assert ranks[display.probes].tolist() == sorted(ranks[Y < 5])[::-1][:3]
    for probe, (first, *others) in zip(display.probes, display.axes_, strict=True):
        top = order[probe, :6]
        assert level(first) == probe
        assert first.get_xlabel().endswith(f"mate at {ranks[probe]}")
        assert [level(ax) - 100 for ax in others] == top.tolist()
        assert ["✓" in ax.get_xlabel() for ax in others] == is_mate[probe, top].tolist()


@pytest.mark.parametrize(
    "pattern", ["{y}/{i:02}.png", "{y:04}_c1_{i:02}.png", "img{i:02}.png", "{i}.png"]
)
def test_samples_are_found_in_a_folder(pattern, tmp_path):
    for i, y in enumerate(Y):
        (path := tmp_path / pattern.format(i=i, y=y)).parent.mkdir(exist_ok=True)
        flat(i).save(path)
    distances = skcmc.PairwiseDistances(SCORES)
    display = RankedListDisplay.from_predictions(Y, distances, tmp_path, tmp_path, k=12)
    expected = np.column_stack([display.probes, display.indices[:, :11]])
    assert_array_equal(np.vectorize(level)(display.axes_[:, :12]), expected)
    assert not display.axes_[0, 12].get_visible()


def test_a_folder_in_a_doubtful_order_is_refused(tmp_path):
    for i in range(12):
        flat(i).save(tmp_path / f"img{i}.png")
    distances = skcmc.PairwiseDistances(SCORES)
    with pytest.raises(ValueError, match=r"probe_images: .*img10.* img2\.png"):
        RankedListDisplay.from_predictions(Y, distances, tmp_path, flat)
    (tmp_path / "img0.png").unlink()
    with pytest.raises(ValueError, match=r"gallery_images: .* 11 images for 12"):
        RankedListDisplay.from_predictions(Y, distances, flat, tmp_path)
    with pytest.raises(ValueError, match="n_probes=100 and k=10"):
        RankedListDisplay.from_predictions(Y, distances, flat, flat, n_probes=100)


@pytest.mark.parametrize("pattern", ["s{y}/{i:02}.png", "s{y}_{i:02}.png"])
def test_files_sorted_by_identity_need_samples_in_that_order(pattern, tmp_path):
    for i, y in enumerate(np.sort(Y)):
        (path := tmp_path / pattern.format(i=i, y=y)).parent.mkdir(exist_ok=True)
        flat(int(y)).save(path)
    distances = skcmc.PairwiseDistances(SCORES)
    with pytest.raises(ValueError, match=r"s0.00\.png and s0.01\.png .* '0' and '1'"):
        RankedListDisplay.from_predictions(Y, distances, tmp_path, flat)
    distances = skcmc.PairwiseDistances(SCORES[np.argsort(Y)])
    display = RankedListDisplay.from_predictions(np.sort(Y), distances, tmp_path, flat)
    assert_array_equal(list(map(level, display.axes_[:, 0])), display.probes // 2)


def test_images_by_id_are_not_taken_for_images_by_position():
    result = missed_everywhere([{"image_id": 1}, {"image_id": 2}])
    with pytest.raises(ValueError, match=r"images must be a folder.* got dict"):
        DetectionImageDisplay.from_result(result, {1: flat(1), 2: flat(2)}, n_images=1)


def test_a_damaged_image_that_pillow_has_opened_is_named(tmp_path):
    Image.effect_noise((60, 40), 50).save(path := tmp_path / "a.png")
    path.write_bytes(path.read_bytes()[:500])
    with Image.open(path) as image, pytest.raises(ValueError, match="position 0: the"):
        DetectionImageDisplay.from_result(missed_everywhere([{}]), [image])
