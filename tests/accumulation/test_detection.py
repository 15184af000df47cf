"""`DetectionAccumulator` beside one call of `evaluate_detections`."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_equal

from skcmc import DetectionAccumulator, EvaluationWarning, evaluate_detections
from skcmc.io import read_coco
from tests.accumulation.data import IOU_TYPES, images, options_of
from tests.release.stored import DATASET, RESULTS


def filled(batches, iou_type="bbox", **options):
    accumulator = DetectionAccumulator("coco", **options_of(iou_type) | options)
    for batch in batches:
        accumulator.update(*images(batch, iou_type))
    return accumulator


def assert_same(result, expected):
    assert_equal(result.summary(), expected.summary())
    for unit in ("image", "detection", "object"):
        assert_equal(result.rows(unit), expected.rows(unit))


@pytest.mark.parametrize("iou_type", IOU_TYPES)
@pytest.mark.parametrize("n_batches", [1, 4, 45])
def test_any_order_of_batches_with_repeats_gives_the_whole(iou_type, n_batches):
    order = np.random.default_rng(n_batches).permutation([*range(40), 3, 3, 10])
    accumulator = filled(np.array_split(order, n_batches), iou_type)
    options = options_of(iou_type)
    whole = evaluate_detections(
        *images(range(40), iou_type), protocol="coco", **options
    )
    assert len(accumulator) == 40
    assert 0 < whole.mean_average_precision < 1
    for each in (accumulator, accumulator, pickle.loads(pickle.dumps(accumulator))):
        assert_same(each.compute(), whole)
    intervals = [
        r.confidence_interval("map", n_resamples=20, random_state=0)
        for r in (accumulator.compute(), whole)
    ]
    assert intervals[0] == intervals[1]


def test_oriented_boxes_are_recognised_after_an_empty_batch():
    accumulator = DetectionAccumulator("voc")
    for batch in ([0], [1, 2], [5], [3, 4]):
        accumulator.update(*images(batch, "obb"))
    assert_same(accumulator.compute(), evaluate_detections(*images(range(6), "obb")))


def test_without_ids_images_keep_their_order():
    y_true, y_pred = images(range(20, 0, -1))
    y_true = [{k: v for k, v in item.items() if k != "image_id"} for item in y_true]
    accumulator = DetectionAccumulator("voc")
    for rows in (slice(7), slice(7, None), slice(2)):
        accumulator.update(y_true[rows], y_pred[rows])
    assert_same(
        accumulator.compute(),
        evaluate_detections(y_true + y_true[:2], y_pred + y_pred[:2]),
    )


@pytest.mark.parametrize(
    "options",
    [
        {"box_format": "xyxy_inclusive", "iou_threshold": 0.6},
        {"class_map": {0: 1}, "labels": [1, 2], "ties": "group"},
        {"class_agnostic": True, "max_detections": 100},
        {"groups": np.arange(20) // 2},
    ],
)
def test_options_reach_the_evaluation(options):
    result = filled([range(9), range(9, 20)], **options).compute()
    assert_same(
        result, evaluate_detections(*images(range(20)), protocol="coco", **options)
    )


@pytest.mark.parametrize("protocol", ["auto", "voc", "lvis"])
def test_slices_of_a_readers_boxes(protocol):
    lvis = {"neg_category_ids": [0], "not_exhaustive_category_ids": [1]}
    dataset = DATASET | {"images": [image | lvis for image in DATASET["images"]]}
    y_true, y_pred = read_coco(dataset, RESULTS)
    accumulator = DetectionAccumulator(protocol)
    for rows in (slice(3, None), slice(4)):
        accumulator.update(y_true[rows], y_pred[rows])
    whole = evaluate_detections(y_true, y_pred, protocol=protocol)
    assert_same(accumulator.compute(), whole)
    assert repr(accumulator.compute()) == repr(whole)


def test_truth_of_two_protocols_is_refused():
    y_true, y_pred = images([1, 2])
    accumulator = DetectionAccumulator("auto")
    accumulator.update([y_true[0] | {"protocol": "coco"}], y_pred[:1])
    with pytest.raises(ValueError, match="protocol is 'voc' here, but 'coco'"):
        accumulator.update(y_true[1:], y_pred[1:])


def test_groups_follow_their_images():
    order, groups = np.random.default_rng(0).permutation(20), np.arange(20) // 2
    whole = evaluate_detections(*images(range(20)), protocol="coco", groups=groups)
    result = filled([order], groups=dict(enumerate(groups))).compute()
    first, second = (
        r.confidence_interval("map", n_resamples=20, random_state=0)
        for r in (result, whole)
    )
    assert first == second
    with pytest.raises(ValueError, match="dict from image_id"):
        filled([order], groups=groups[order]).compute()
    with pytest.raises(ValueError, match="no entry for the image_id 1"):
        filled([[0, 1]], groups={0: "a"}).compute()
    with pytest.warns(EvaluationWarning, match="20 entries, but only 4"):
        assert_same(
            filled([range(4)], groups=groups).compute(), filled([range(4)]).compute()
        )


@pytest.mark.parametrize(
    "id_of", [lambda n: ("clip", n), lambda n: n if n % 2 else 1.0 * n]
)
def test_ids_are_sorted_by_their_numbers(id_of):
    y_true, y_pred = images(range(24))
    y_true = [item | {"image_id": id_of(n)} for n, item in enumerate(y_true)]
    accumulator = DetectionAccumulator("coco")
    accumulator.update(y_true[::-1], y_pred[::-1])
    assert_same(
        accumulator.compute(), evaluate_detections(y_true, y_pred, protocol="coco")
    )


def test_the_sigmas_of_the_truths_dicts_count():
    y_true, y_pred = images(range(12), "keypoints")
    options = {"protocol": "coco", "iou_type": "keypoints"}
    accumulator = DetectionAccumulator(**options)
    with pytest.raises(ValueError, match=r"batch 0.*4 keypoints"):
        accumulator.update(y_true, y_pred)
    accumulator.update([item | {"sigmas": [0.2] * 4} for item in y_true], y_pred)
    whole = evaluate_detections(y_true, y_pred, sigmas=[0.2] * 4, **options)
    assert_same(accumulator.compute(), whole)


def test_masks_in_any_batch_are_noted():
    y_true, y_pred = images([1, 2])
    y_pred[1] = images([2], "segm")[1][0]
    accumulator = DetectionAccumulator("voc")
    for truth, found in zip(y_true, y_pred, strict=True):
        accumulator.update([truth], [found])
    assert "not of the masks" in repr(accumulator.compute())


def test_options_are_copied():
    labels = [0, 1]
    accumulator = filled([range(9)], labels=labels)
    labels.pop()
    assert accumulator.compute().labels.tolist() == [0, 1]


def test_soft_masks_are_thresholded_and_kept_as_runs():
    y_true, y_pred = images(range(12), "segm")
    soft = [
        i | {"masks": (0.2 + 0.6 * i["masks"])[:, None].astype("f4")} for i in y_pred
    ]
    expected = evaluate_detections(y_true, y_pred, protocol="coco", iou_type="segm")
    options = {"iou_type": "segm", "mask_threshold": 0.5}
    assert_same(evaluate_detections(y_true, soft, protocol="coco", **options), expected)
    accumulator = DetectionAccumulator("coco", **options)
    accumulator.update(y_true, soft)
    assert_same(accumulator.compute(), expected)
    assert len(pickle.dumps(accumulator)) < sum(i["masks"].size for i in soft) / 5
    with pytest.raises(ValueError, match=r"batch 0.*image 1.*mask_threshold=0.5"):
        DetectionAccumulator("coco", iou_type="segm").update(y_true, soft)


@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_the_batch_is_copied_and_not_changed(iou_type):
    batch, accumulator = images([4], iou_type), filled([], iou_type)
    before = copy.deepcopy(batch)
    accumulator.update(*batch)
    assert_equal(batch, before)
    for item in (*batch[0], *batch[1]):
        for values in filter(np.ndim, item.values()):
            values[...] = 0
    assert_same(accumulator.compute(), filled([[4]], iou_type).compute())


def changed(side, **entries):
    batch = images([8, 4])
    batch[side][1] = {
        k: v for k, v in (batch[side][1] | entries).items() if v is not None
    }
    return batch


@pytest.mark.parametrize(
    ("batch", "message"),
    [
        ((images([8, 9])[0], images([8])[1]), "2 images against 1"),
        (changed(1, scores=None), "image 1 has no 'scores'"),
        (changed(1, scores=[0.5]), "image 1 has 8 boxes but 'scores'"),
        (changed(0, labels=[2, 2, 2, 2]), "image 1 has the id 4.*another truth"),
        (changed(1, scores=[0.1] * 8), r"image 1 has the id 4.*reset\(\)"),
        (changed(0, is_crowd=[1, 0, 0, 0]), "'iscrowd'"),
        (
            ([{"boxes": [[0, 0, 5, 5]], "labels": ["cat"]}], images([0])[1]),
            "kind of label",
        ),
        (images([9], "obb"), "iou_type is 'obb' here, but 'bbox'"),
        ((None, None), "y_true must be a sequence"),
    ],
)
def test_a_bad_batch_is_refused_and_changes_nothing(batch, message):
    accumulator = filled([range(3), range(3, 6)], iou_type="auto")
    before = pickle.dumps(accumulator)
    with pytest.raises(ValueError, match=f"In batch 2: .*{message}"):
        accumulator.update(*batch)
    assert pickle.dumps(accumulator) == before


def test_merge_and_reset():
    first, second, third = filled([range(8)]), filled([range(6, 20)]), filled([])
    assert first.merge(second, third) is first
    assert (len(first), len(second)) == (20, 14)
    assert_same(first.compute(), filled([range(20)]).compute())
    third.update(*changed(0, labels=[2, 2, 2, 2]))
    for other, message in (
        (third, "accumulator 2.*id 4"),
        (filled([], ties="group"), "options"),
    ):
        with pytest.raises(ValueError, match=message):
            first.merge(filled([[30]]), other)
        assert len(first) == 20
    first.reset()
    first.update(*changed(1, scores=[0.1] * 8))
    assert len(first) == 2


@pytest.mark.parametrize("batches", [[], [[]], [[0], [5]]])
@pytest.mark.parametrize("iou_type", IOU_TYPES)
def test_too_little_data_gives_nan(batches, iou_type):
    with pytest.warns(EvaluationWarning, match="NaN"):
        result = filled(batches, iou_type).compute()
    assert np.isnan(result.mean_average_precision)
    assert "nan" in repr(result)


def test_a_wrong_option_is_refused_at_once():
    with pytest.raises(TypeError, match="protocol"):
        DetectionAccumulator()
    with pytest.raises(TypeError, match="iou_treshold"):
        DetectionAccumulator("coco", iou_treshold=0.5)
    with pytest.raises(ValueError, match="mask_threshold"):
        DetectionAccumulator("coco", mask_threshold="half")
