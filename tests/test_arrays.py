"""Every function takes other libraries' arrays, and gives what NumPy's give."""

import array_api_strict
import numpy as np
import pytest
from numpy.testing import assert_equal
from sklearn.model_selection import cross_validate
from sklearn.preprocessing import FunctionTransformer

import skcmc
from tests.accumulation.data import embeddings, images
from tests.release.stored import DATASET

Y, X = embeddings(np.arange(42))
SCORES = X @ X[:7].T + 8 * (Y[:, None] == np.arange(7))  # exact in every float type
WEIGHTS, GROUPS = 1.0 + np.arange(42) % 2, np.arange(42) % 3


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = (
            array.__dlpack__,
            array.__dlpack_device__,
        )


def on_another_device(array):
    return array_api_strict.asarray(array, device=array_api_strict.Device("device1"))


def as_tensor(dtype):
    def convert(array):
        torch = pytest.importorskip("torch")
        tensor = torch.tensor(
            array, device="cuda" if torch.cuda.is_available() else "cpu"
        )
        if tensor.is_floating_point():
            return tensor.to(getattr(torch, dtype)).requires_grad_()
        return tensor

    return convert


def detections(a, iou_type="bbox"):
    return [
        [{key: a(np.asarray(value)) for key, value in item.items()} for item in side]
        for side in images(range(12), iou_type)
    ]


def accumulated(accumulator, *batch, **columns):
    accumulator.update(*batch, **columns)
    return accumulator.compute().summary()


def drawn(display):
    return [(line.get_xydata(), line.get_label()) for line in display.ax_.lines]


def folds():
    return cross_validate(
        skcmc.GalleryClassifier(),
        X,
        Y,
        cv=2,
        return_estimator=True,
        return_indices=True,
    )


RATES = np.array([0.25, 0.5, 0.75])
PAIRS = (Y[:, None] == np.arange(7)).ravel(), SCORES.ravel()
ONE = FunctionTransformer()
CALLS = {
    "cmc": lambda a: skcmc.cmc_curve(
        a(Y), a(SCORES), labels=a(Y[:7]), sample_weight=a(WEIGHTS)
    ),
    "lists of rows": lambda a: skcmc.cmc_rank_k(
        [a(np.asarray(y)) for y in Y], list(map(a, SCORES))
    ),
    "marks": lambda a: skcmc.retrieval_average_precision_score(
        a(Y[:, None] == np.arange(7)), a(SCORES), exclude=a(SCORES.min() == SCORES)
    ),
    "two classes": lambda a: skcmc.cmc_rank_k(a(Y % 2), a(X[:, 0] - 1.5), k=1),
    "open set": lambda a: skcmc.open_set_curve(a(Y), a(SCORES[:, :5]), labels=a(Y[:5])),
    "reid": lambda a: (
        skcmc.evaluate_reid(a(Y), skcmc.PairwiseDistances(a(X)), cameras=a(GROUPS))
        .by_group(a(GROUPS))[1]
        .summary()
    ),
    "precomputed": lambda a: skcmc.cmc_auc_score(
        a(Y),
        skcmc.PairwiseDistances(a(np.abs(X[:, :1] - X[:, 0])), metric="precomputed"),
    ),
    "candidates": lambda a: skcmc.cmc_rank_k(
        a(Y),
        skcmc.Candidates(a(-np.sort(-SCORES)), a(np.argsort(-SCORES))),
        labels=a(Y[:7]),
    ),
    "top": lambda a: skcmc.top_candidates(a(Y), a(SCORES), k=2).indices,
    "zoo": lambda a: skcmc.menagerie(a(Y), a(SCORES)).animals,
    "from roc": lambda a: skcmc.cmc_from_roc(*map(a, PAIRS), gallery_size=5),
    "matrix": lambda a: skcmc.equal_error_rate(a(Y), a(SCORES)),
    "people": lambda a: (
        skcmc.evaluate_verification(
            *map(a, PAIRS),
            identities=a(np.column_stack([Y.repeat(7), np.tile(Y[:7], 42)])),
        )
        .at_threshold(a(np.asarray(20.0)))
        .tp
    ),
    "accuracy": lambda a: skcmc.verification_accuracy_score(*map(a, PAIRS), cv=2),
    "iou": lambda a: skcmc.box_iou(*[a(np.array([[0, 0, 4.0, 4], [1, 1, 3, 5]]))] * 2),
    "boxes": lambda a: skcmc.evaluate_detections(
        *detections(a), labels=a(np.arange(2)), groups=a(np.arange(12) // 2)
    ).summary(),
    "oriented": lambda a: skcmc.detection_f1_score(*detections(a, "obb")),
    "masks": lambda a: skcmc.detection_confusion_matrix(
        *detections(a, "segm"), iou_type="segm"
    ),
    "poses": lambda a: skcmc.detection_average_precision_score(
        *detections(a, "keypoints"), iou_type="keypoints", sigmas=a(np.full(4, 0.125))
    ),
    "postprocessor": lambda a: [
        i["scores"]
        for i in skcmc.DetectionPostprocessor(nms_iou=0.5).predict(detections(a)[1])
    ],
    "classifier": lambda a: (
        skcmc.GalleryClassifier()
        .fit(a(X[:14]), a(Y[:14]))
        .score(a(X), a(Y), a(WEIGHTS))
    ),
    "cmc scorer": lambda a: skcmc.CMCScorer(2)(
        skcmc.GalleryClassifier().fit(X[:7], Y[:7]), a(X), a(Y)
    ),
    "embedding scorer": lambda a: skcmc.EmbeddingScorer("map")(
        ONE, a(X), a(Y), is_probe=a(GROUPS == 0)
    ),
    "splitter": lambda a: list(skcmc.IdentityKFold(2).split(a(X), a(Y))),
    "display": lambda a: (
        skcmc.CMCDisplay.from_predictions(a(Y), a(SCORES)).ax_.lines[0].get_ydata()
    ),
    "display of curves": lambda a: drawn(
        skcmc.DetectionAPDisplay(
            precision=[a(RATES), a(RATES / 2)],
            recall=a(RATES),
            average_precision=a(RATES[:2]),
            labels=a(np.arange(2)),
        ).plot()
    ),
    "display of folds": lambda a: drawn(
        skcmc.CMCDisplay.from_cv_results(folds(), a(X), a(Y), sample_weight=a(WEIGHTS))
    ),
    "protocol": lambda a: skcmc.DetectionProtocol(
        iou_threshold=a(RATES), interpolation=a(RATES), area_limits=a(RATES[:2])
    ),
    "one class": lambda a: skcmc.evaluate_detections(
        *detections(a)
    ).precision_recall_curve(a(np.asarray(1))),
    "some boxes": lambda a: list(skcmc.io.read_coco(DATASET)[0][a(np.arange(2))]),
    "metric's parameters": lambda a: skcmc.cmc_auc_score(
        Y,
        skcmc.PairwiseDistances(
            X, metric="mahalanobis", metric_params={"VI": a(np.eye(5))}
        ),
    ),
    "folds' indices": lambda a: skcmc.verification_accuracy_score(
        *PAIRS, cv=[(a(np.arange(140)), a(np.arange(140, 294)))]
    ),
    "classifier of rows": lambda a: (
        skcmc.GalleryClassifier()
        .fit(list(map(a, X[:14])), Y[:14])
        .predict(list(map(a, X)))
    ),
    "detection accumulator": lambda a: accumulated(
        skcmc.DetectionAccumulator("voc"), *detections(a)
    ),
    "embedding accumulator": lambda a: accumulated(
        skcmc.EmbeddingAccumulator(), a(Y), a(X), ids=a(np.arange(42))
    ),
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize(
    "convert",
    [on_another_device, OnlyDLPack, as_tensor("float16"), as_tensor("bfloat16")],
    ids=["array API", "DLPack", "float16", "bfloat16"],
)
def test_the_result_is_that_of_numpy(name, convert):
    assert_equal(CALLS[name](convert), CALLS[name](np.asarray))
