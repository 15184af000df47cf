"""Masks in every form cover pycocotools' pixels, and get its figures."""

import pickle
import tracemalloc
from itertools import groupby

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pycocotools import mask as coco
from pycocotools.cocoeval import COCOeval

from skcmc import evaluate_detections
from skcmc.io import read_coco
from tests.detection.scenes import (
    changed,
    in_format,
    paired_ious,
    quiet,
    random_scenes,
    with_masks,
)
from tests.detection.test_against_pycocotools import as_coco

TRIANGLE = [1, 1, 7, 1, 4, 5]
SQUARE = np.pad(np.ones((3, 3), dtype=bool), [(1, 2), (2, 3)])  # 8 wide and 6 high


def evaluate(y_true, y_pred, **options):
    return evaluate_detections(y_true, y_pred, iou_type="segm", **options)


def read(masks, sizes):
    """Read each mask as the one object of an image of that width and height."""
    images = [
        {"id": i, "width": int(width), "height": int(height)}
        for i, (width, height) in enumerate(np.broadcast_to(sizes, (len(masks), 2)))
    ]
    annotations = [
        {"image_id": i, "category_id": 1, "segmentation": mask}
        for i, mask in enumerate(masks)
    ]
    truth = {"images": images, "annotations": annotations}
    return read_coco(truth, iou_type="segm", check_input=False)[0]


def areas(boxes):
    return [item["area"].item() for item in boxes]


def compressed(bitmap):
    return coco.encode(np.asfortranarray(bitmap, dtype=np.uint8))


def plain(bitmap):
    counts = [len(list(run)) for _, run in groupby([0, *bitmap.T.ravel().tolist()])]
    return {"size": list(bitmap.shape), "counts": [counts[0] - 1, *counts[1:]]}


def filled(polygons, width, height):
    return coco.merge(coco.frPyObjects(polygons, int(height), int(width)))


def random_bitmap(rng, shape):
    cells = rng.random(rng.integers(1, 9, 2)) < rng.choice([0, 0.1, 0.5, 0.9, 1])
    rows, columns = (
        np.sort(rng.integers(n, size=m))
        for n, m in zip(cells.shape, shape, strict=True)
    )
    return cells[rows][:, columns]


@quiet
@pytest.mark.parametrize("step", [1, 0.5, 0.2, 0.1, 0.001])
def test_polygons_that_cross_themselves_and_leave_the_image(step):
    rng = np.random.default_rng(int(1 / step))
    sizes = rng.integers(1, 60, (400, 2))

    def polygon(size):
        spread = rng.choice([0.05, 0.3, 1, 40], 2)
        points = rng.normal(0.5, spread, (rng.integers(3, 9), 2)) * size
        points = points[np.sort(rng.integers(len(points), size=len(points) + 1))]
        return (np.round(points / step) * step).ravel().tolist()

    outlines = [[polygon(size) for _ in range(rng.integers(1, 4))] for size in sizes]
    expected = [
        filled(parts, *size) for parts, size in zip(outlines, sizes, strict=True)
    ]
    ours = read(outlines, sizes)
    strings = [item["masks"][0]["counts"] for item in ours]
    assert strings == [rle["counts"].decode() for rle in expected]
    assert areas(ours) == [coco.area(rle) for rle in expected]


def test_bitmaps_and_rle_in_any_mixture():
    rng = np.random.default_rng(0)
    bitmaps = [random_bitmap(rng, rng.integers(1, 70, 2)) for _ in range(400)]
    bitmaps[::10] = rng.random((40, 150, 170)) < 0.5  # too many runs for one batch
    forms = [
        *(compressed, plain, np.asarray, np.asfortranarray),
        lambda bitmap: (
            compressed(bitmap) | {"counts": compressed(bitmap)["counts"].decode()}
        ),
        lambda bitmap: bitmap[None].astype(np.float32),
        lambda bitmap: bitmap.astype(int).tolist(),
    ]
    y_true = [one_image(compressed(bitmap))[0] for bitmap in bitmaps]
    y_pred = [one_image(rng.choice(forms)(bitmap))[0] for bitmap in bitmaps]
    ious = evaluate(y_true, y_pred).rows("detection")["iou"]
    assert_array_equal(ious == 1, [bitmap.any() for bitmap in bitmaps])


def test_the_largest_image():
    side = 46_340
    listed = [side**2 - 2 * side - 9, 4, 3, 2 * side + 2], [0, side**2], [side**2]
    masks = read([{"size": [side, side], "counts": counts} for counts in listed], side)
    assert tuple(counts_in(item["masks"][0]["counts"]) for item in masks) == listed
    assert areas(masks) == [2 * side + 6, side**2, 0]
    last_column = {"size": [side, side], "counts": [side**2 - side, side]}
    iou = paired_ious([last_column], masks[0]["masks"], "segm")
    assert iou == side / (2 * side + 6)


def test_counts_of_zero_add_nothing():
    padded, plain = (
        [{"size": [6, 8], "counts": counts}]
        for counts in ([0, 0, 13, 1, 0, 2, 3, 0, 29, 0], [13, 3, 32])
    )
    assert paired_ious(padded, plain, "segm") == 1


@quiet
@pytest.mark.parametrize("min_iou", [0, 0.01, 0.5, 1])
def test_every_iou(min_iou):
    rng = np.random.default_rng(1)
    rles = np.array([compressed(random_bitmap(rng, (23, 31))) for _ in range(100)])
    crowds = rng.random(40) < 0.3
    expected = coco.iou(list(rles[40:]), list(rles[:40]), crowds.astype(np.uint8))
    rows, columns = np.indices(expected.shape).reshape(2, -1)
    found, true = rles[40 + rows], rles[columns]
    ours = paired_ious(found, true, "segm", min_iou, crowds[columns])
    assert_array_equal(ours, (expected * (expected >= min_iou)).ravel())


def counts_in(text):
    """Decode a string in a plain loop; None if it is not made of whole numbers."""
    counts, number, shift = [], 0, 0
    for code in (ord(character) - 48 for character in text):
        if not 0 <= code < 64 or shift > 30:
            return None
        number, shift = number + ((code & 31) << shift), shift + 5
        if code < 32:
            number -= (code >= 16) << shift
            counts.append(number + (counts[-2] if len(counts) > 2 else 0))
            number = shift = 0
    return None if shift else counts


def test_a_changed_string_is_refused_unless_it_is_still_a_mask():
    rng = np.random.default_rng(2)
    pieces = [
        "",
        "0",
        "1",
        "O",
        "P",
        "o",
        "ooooo",
        "PPPPPP",
        "PPPPPP4",
        " ",
        "é",
        "\ud800",
    ]
    good, n_refused = compressed(SQUARE), 0
    good["counts"] = good["counts"].decode()
    for _ in range(200):
        text = compressed(random_bitmap(rng, (6, 8)))["counts"].decode()
        start = rng.integers(len(text) + 1)
        piece = pieces[rng.integers(len(pieces))]
        text = text[:start] + piece + text[start + rng.choice([0, 1, 1, 99]) :]
        masks, counts = [good, {"size": [6, 8], "counts": text}, good], counts_in(text)
        if counts and min(counts) >= 0 and sum(counts) == 48:
            assert areas(read(masks, (8, 6))) == [9, sum(counts[1::2]), 9]
        else:
            n_refused += 1
            with pytest.raises(ValueError, match=r"annotations\[1\].*the RLE"):
                read(masks, (8, 6))
    assert 100 < n_refused < 198


def as_rle(item):
    return [filled(polygons, *item["image_size"]) for polygons in item["masks"]]


@quiet
@pytest.mark.filterwarnings("ignore:__array__")  # from pycocotools' decode
@pytest.mark.parametrize("has_boxes", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_against_pycocotools(seed, has_boxes):
    scenes = with_masks(*random_scenes(seed, 12))
    y_true, y_pred = (in_format(side, "xywh") for side in scenes)
    truth, found = as_coco(y_true, 4), as_coco(y_pred, 4)
    for image in truth.dataset["images"]:
        image["width"], image["height"] = y_true[0]["image_size"]
    for data, masks in (
        (truth, [mask for item in y_true for mask in item["masks"]]),
        (found, [mask for item in y_pred for mask in as_rle(item)]),
    ):
        for record, mask in zip(data.dataset["annotations"], masks, strict=True):
            record["segmentation"] = mask
    results = found.dataset["annotations"]
    if not has_boxes:
        for record in (*results, *y_pred):
            del record["bbox" if "bbox" in record else "boxes"]
    run = COCOeval(truth, truth.loadRes(results), "segm")
    run.evaluate()
    run.accumulate()
    run.summarize()
    assert 0 < run.stats[0] < 1
    expected = np.where(run.stats < 0, np.nan, run.stats)

    def as_bitmaps(item):
        bitmaps = coco.decode(as_rle(item)) if item["masks"] else np.zeros((1, 1, 0))
        return item | {"masks": np.moveaxis(bitmaps, 2, 0)[:, None]}

    for detections in (y_pred, list(map(as_bitmaps, y_pred))):
        result = evaluate(y_true, detections, protocol="coco", box_format="xywh")
        assert_allclose(list(result.summary().values()), expected, rtol=0, atol=1e-12)
    again = pickle.loads(pickle.dumps(result))
    assert again.error_breakdown().counts == result.error_breakdown().counts


def one_image(*masks, **keys):
    n = len(masks)
    return [{"masks": list(masks), "labels": [1] * n, "scores": [0.5] * n} | keys]


def test_images_without_masks():
    some, none = one_image(SQUARE), one_image()
    empty_array = changed(none, "masks", lambda _: np.zeros((0, 1, 6, 8)))
    result = evaluate(some + none + some, empty_array + some + some)
    assert (result.tp, result.fp, result.fn) == (1, 1, 1)
    assert evaluate(some, none).fn == 1


def test_a_polygon_as_rows_of_points():
    found = one_image([np.reshape(TRIANGLE, (3, 2))], image_size=(8, 6))
    rows = evaluate(one_image(filled([TRIANGLE], 8, 6)), found).rows("detection")
    assert rows["iou"] == 1


@pytest.mark.parametrize(
    ("mask", "named"),
    [
        (SQUARE * 0.7, r"0\.7.*masks > 0\.5"),
        (SQUARE * 255, "255"),
        (np.where(SQUARE, np.nan, 0), "nan"),
        (SQUARE.T, "6 wide and 8 high.*8 wide and 6 high"),
        (SQUARE[0], r"shape \(8,\)"),
        (None, "shape"),
        ("0<", "real numbers"),
        ({"counts": "0<"}, "'size'"),
        ({"size": [6, 8, 1], "counts": [48]}, "'size'"),
        ({"size": [6, np.nan], "counts": [48]}, "'size'"),
        ({"size": [8, 6], "counts": [48]}, "height first"),
        ({"size": [6.5, 8], "counts": [52]}, "whole numbers"),
        ({"size": [10**6, 10**6], "counts": "0"}, "2,147,483,647"),
        ({"size": [6, 8], "counts": [40, 9]}, "49 pixels.*48"),
        ({"size": [6, 8], "counts": [50, -2]}, "whole numbers"),
        ({"size": [6, 8], "counts": [47.5, 0.5]}, "whole numbers"),
        ({"size": [6, 8], "counts": [2**32 + 48]}, "whole numbers"),
        ({"size": [6, 8], "counts": [2**31 - 1] * 2 + [50]}, "huge"),
        ({"size": [6, 8], "counts": []}, "no counts"),
        ({"size": [6, 8], "counts": str(compressed(SQUARE)["counts"])}, "character 1"),
        ([], "empty"),
        (TRIANGLE, "list of polygons"),
        ([TRIANGLE[:4]], "three points"),
        ([TRIANGLE, TRIANGLE[:5]], "5 numbers"),
        ([[*TRIANGLE, np.nan, 2]], "nan"),
        ([[*TRIANGLE, -1e12, 2]], "10,000,000"),
        ([[0.1, 0.1, 0.9, 0.2, 0.5, 0.8]], "width"),
    ],
)
def test_a_bad_mask_is_named_though_it_is_never_compared(mask, named):
    found = one_image(SQUARE, mask, labels=[1, 2], image_size=(8, 6))
    with pytest.raises(ValueError, match=f"y_pred, image 1, object 1: .*{named}"):
        evaluate(one_image(SQUARE) * 2, one_image(SQUARE) + found)


@pytest.mark.parametrize(
    ("found", "named"),
    [
        (one_image(SQUARE.T), r"image 1.*\[6, 8\] against \[8, 6\]"),
        (one_image(SQUARE, SQUARE[1:]), "image 1, object 1.*5 high"),
        (one_image([TRIANGLE]), "image 1, object 0.*'image_size'"),
        (one_image([TRIANGLE], image_size=8), r"y_pred\[1\]\['image_size'\]"),
        (changed(one_image(SQUARE), "masks", lambda m: m[0]), r"image 1.*\(6, 8\)"),
        (one_image(SQUARE, boxes=np.ones((2, 4))), "image 1 has 1 masks but 2 boxes"),
    ],
)
def test_a_bad_image_is_named(found, named):
    with pytest.raises(ValueError, match=named):
        evaluate(one_image(SQUARE) * 2, one_image(SQUARE) + found)


def test_masks_that_cover_nothing():
    found = one_image([TRIANGLE], image_size=(8, 6))
    assert evaluate(changed(found, "masks", lambda m: [[*m[0], [2, 2]]]), found).tp
    assert "padding: 1 row" in repr(evaluate(one_image(SQUARE, SQUARE * 0), found))
    assert evaluate(one_image(SQUARE * 0, area=[0.4]), found).fn == 1


def test_a_few_numbers_take_little_memory():
    far, wide = [[-1e7, -1e7, 1e7, -1e7, 0, 1e7]], [[0, 0, 10**5, 0, 10**5, 2]]
    read([[TRIANGLE]], (8, 6))  # so that no import is measured
    tracemalloc.start()
    try:
        assert areas(read([far], (4000, 3000))) == [12e6]
        with pytest.raises(ValueError, match=r"\[0\].*2,097,152"):
            read([[wide[0] * 1000]], (10**5, 2))
        with pytest.raises(ValueError, match=r"\[0\].*268,144.*6 points"):
            read([[wide[0] * 2]], (10**5, 2))
        with pytest.raises(ValueError, match=r"\[341\].*1,200 points"):
            read([wide] * 400, (10**5, 2))
        with pytest.raises(ValueError, match=r"object 0.*tiles"):
            evaluate(one_image(np.broadcast_to(1, (10**6, 10**6))), one_image())
        assert tracemalloc.get_traced_memory()[1] < 5e6
    finally:
        tracemalloc.stop()
