"""One of everything that users store, and all that each can be asked."""

import contextlib
import warnings

import numpy as np
import sklearn
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import StandardScaler

import skcmc
from skcmc.io import read_coco, read_dota, read_scores, read_yolo

_rng = np.random.RandomState(0)  # its stream is the same in every NumPy
Y = np.repeat(np.arange(8), 4)
X = _rng.randint(4, size=(8, 3))[Y] + _rng.randint(4, size=(32, 3)).astype(float)
SCORES = np.round(_rng.randn(32, 32) + 2 * (Y[:, None] == Y), 1)
CAMERAS, WEIGHTS = np.arange(32) % 3, 1.0 + np.arange(32) % 2
_RECORDS = [
    {"image_id": i % 8, "category_id": i % 3, "bbox": [*corner, 30 + i, 40]}
    for i, corner in enumerate(_rng.randint(60, size=(40, 2)).tolist())
]
DATASET = {
    "images": [
        {"id": i, "file_name": f"{i}.jpg", "width": 200, "height": 100}
        for i in range(8)
    ],
    "categories": [{"id": i, "name": name} for i, name in enumerate("abc")],
    "annotations": [r | {"iscrowd": int(i == 4)} for i, r in enumerate(_RECORDS[:30])],
}
RESULTS = [
    r | {"bbox": [r["bbox"][0] + i % 9, *r["bbox"][1:]], "score": i * 7 % 20 / 20}
    for i, r in enumerate(_RECORDS)
]


def build(folder):
    """Return the objects by name. Input files go to `folder`."""
    objects = _model_selection() | _recognition() | _detection() | _read(folder)
    objects |= _lists_and_groups(objects) | _geometries(folder)
    for value in objects.values():
        answers(value)  # fills the caches, which an object in use is stored with
    return objects


def _model_selection():
    truth, detections = read_coco(DATASET, RESULTS)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = skcmc.EmbeddingScorer(["map", "neg_eer", "rank2"], fusion="best")
        routed.set_score_request(cameras=True)
    return {
        "classifier search": GridSearchCV(
            skcmc.GalleryClassifier(),
            {"fusion": ["median", "best"]},
            scoring=skcmc.CMCScorer(k=2),
            cv=2,
        ).fit(X, Y),
        "embedding search": GridSearchCV(
            StandardScaler(),
            {"with_std": [True, False]},
            scoring=skcmc.EmbeddingScorer("map"),
            cv=skcmc.IdentityKFold(2),
        ).fit(X, Y),
        "postprocessor search": GridSearchCV(
            skcmc.DetectionPostprocessor(), {"nms_iou": [0.1, 0.9]}, cv=2
        ).fit(detections, truth),
        "CMCScorer": skcmc.CMCScorer([1, 3], ties="first"),
        "EmbeddingScorer": routed,
        "IdentityKFold": skcmc.IdentityKFold(3),
        "GalleryClassifier": skcmc.GalleryClassifier(metric="cityblock").fit(X, Y),
        "DetectionPostprocessor": skcmc.DetectionPostprocessor(
            score_threshold={"a": 0.2, "b": 0.5, "c": 0},
            protocol=skcmc.DetectionProtocol(matching="coco", area_limits=(9, 1500)),
        ),
    }


def _recognition():
    matrix = {"labels": Y, "cameras": CAMERAS, "gallery_cameras": CAMERAS}
    strangers = np.where(Y < 6, Y, Y + 10)
    objects = {
        "PairwiseDistances": skcmc.PairwiseDistances(X, metric="cityblock"),
        "fused": skcmc.evaluate_identification(
            strangers, SCORES, **matrix, unmatched="miss", sample_weight=WEIGHTS
        ),
        "samples": skcmc.evaluate_identification(
            Y.astype(str), skcmc.PairwiseDistances(X), fusion=None, ties="last"
        ),
        "reid": skcmc.evaluate_reid(strangers, -SCORES, **matrix, method="trapezoid"),
        "single shot": skcmc.evaluate_reid(Y, -SCORES, **matrix, single_shot=True),
        "menagerie": skcmc.menagerie(Y, SCORES, labels=Y),
        "matrix": skcmc.evaluate_verification(
            Y, SCORES, **matrix, sample_weight=WEIGHTS
        ),
        "list": skcmc.evaluate_verification(
            (Y[:4, None] == Y).ravel(), SCORES[:4].ravel().astype(np.float32)
        ),
    }
    with sklearn.config_context(working_memory=0.004):  # too little to copy the scores
        for metric in ("euclidean", "cosine", "cityblock"):
            objects[f"large {metric}"] = skcmc.evaluate_verification(
                Y, skcmc.PairwiseDistances(X + 1, metric=metric)
            )
        objects["large matrix"] = skcmc.evaluate_verification(
            Y, SCORES, **matrix, fusion="mean", junk_label=7, sample_weight=WEIGHTS
        )
    return objects | {
        "OperatingPoint": objects["list"].at_threshold(1.0),
        "ConfidenceInterval": skcmc.ConfidenceInterval(0.25, 0.5),
        "Comparison": skcmc.Comparison(0.25, 0.125, 0.5, 0.0625),
    }


def _detection():
    truth, detections = read_coco(DATASET, RESULTS)
    capped = skcmc.DetectionProtocol.from_name("coco").replace(max_detections=2)
    coco = skcmc.evaluate_detections(truth, detections, protocol="coco")
    return {
        "truth": truth,
        "detections": detections,
        "DetectionProtocol": capped,
        "coco": coco,
        "capped": skcmc.evaluate_detections(truth, detections, protocol=capped),
        "voc": skcmc.evaluate_detections(
            list(truth), list(detections), labels=["c", "a"], ties="group"
        ),
        "ErrorBreakdown": coco.error_breakdown(),
    }


def _read(folder):
    (folder / "scores.csv").write_text("probe,a,b\na,0.9,0.1\nb,0.3,0.2\n")
    (folder / "labels").mkdir()
    (folder / "labels" / "one.txt").write_text("1 0.5 0.5 0.25 0.25\n")
    return {
        "ScoreTable": read_scores(folder / "scores.csv"),
        "yolo truth": read_yolo(folder / "labels", names=["cat", "dog"])[0],
    }


def _lists_and_groups(objects):
    lists = skcmc.top_candidates(Y, skcmc.PairwiseDistances(X), k=20)
    left_out = np.abs(SCORES) == 0.5
    people = np.column_stack([Y[:8].repeat(32), np.tile(Y, 8)])
    with sklearn.config_context(working_memory=0.004):
        large = skcmc.evaluate_verification(Y, SCORES, labels=Y, exclude=left_out)
    return {
        "Candidates": lists,
        "lists": skcmc.evaluate_reid(Y, lists),
        "marks": skcmc.evaluate_reid(Y[:, None] == Y, -SCORES, exclude=left_out),
        "large with exclusions": large,
        "list of people": skcmc.evaluate_verification(
            people[:, 0] == people[:, 1], SCORES[:8].ravel(), identities=people
        ),
        "groups of probes": objects["reid"].by_group(CAMERAS),
        "groups of pairs": large.by_group(Y // 4),
        "groups of images": objects["capped"].by_group(np.arange(8) % 2),
    }


def _geometries(folder):
    def with_shapes(record):
        x, y, width, height = record["bbox"]
        return record | {
            "segmentation": [[x, y, x + width, y + 9, x + 5, y + height]],
            "keypoints": [x, y, 2, x + width, y + height, 1],
        }

    lvis = {"neg_category_ids": [0], "not_exhaustive_category_ids": [1]}
    dataset = {
        "images": [image | lvis for image in DATASET["images"]],
        "categories": [
            c | {"frequency": "rcf"[c["id"]]} for c in DATASET["categories"]
        ],
        "annotations": list(map(with_shapes, DATASET["annotations"])),
    }
    for name, text in {
        "labelTxt/P.txt": "0 0 9 1 8 9 0 7 a 0\n20 0 29 1 28 9 20 7 a 0",
        "Task1/Task1_a.txt": "P 0.5 40 0 49 1 48 9 40 7\nP 0.5 0 0 9 0 9 9 0 9",
        "pairs.txt": "a a 0.9\na b 0.6\nb b 0.5\nc a 0.1\n",
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    objects = {"ScoreTable of pairs": read_scores(folder / "pairs.txt")}
    for iou_type, sigmas in (("segm", None), ("keypoints", [0.1, 0.2]), ("obb", None)):
        if iou_type == "obb":
            pair, protocol = read_dota(folder / "labelTxt", folder / "Task1"), "voc"
        else:
            results = list(map(with_shapes, RESULTS))
            pair, protocol = read_coco(dataset, results, iou_type=iou_type), "lvis"
        objects[f"{iou_type} truth"], objects[f"{iou_type} detections"] = pair
        objects[iou_type] = skcmc.evaluate_detections(
            *pair, protocol=protocol, iou_type=iou_type, sigmas=sigmas
        )
    return objects


def answers(value):
    """Return all that the object gives, as JSON can hold it."""
    with warnings.catch_warnings(action="ignore", category=skcmc.EvaluationWarning):
        return _as_json(_ask(value))


def _ask(value):
    truth, detections = read_coco(DATASET, RESULTS)
    match value:
        case GridSearchCV():
            is_detector = isinstance(value.estimator, skcmc.DetectionPostprocessor)
            data = (detections, truth) if is_detector else (X, Y)
            return [value.best_params_, value.best_score_, value.score(*data)]
        case skcmc.CMCScorer():
            return value(skcmc.GalleryClassifier().fit(X, Y), X, Y)
        case skcmc.EmbeddingScorer():
            requests = value.get_metadata_routing().score.requests
            return [requests, value(StandardScaler().fit(X), X, Y, cameras=CAMERAS)]
        case skcmc.IdentityKFold():
            return [len(test) for _, test in value.split(X, Y)]
        case skcmc.GalleryClassifier():
            return [value.predict(X), value.decision_function(X[:2])]
        case skcmc.DetectionPostprocessor():
            return value.score(detections, truth)
        case skcmc.DetectionProtocol():
            return skcmc.evaluate_detections(
                truth, detections, protocol=value
            ).summary()
        case skcmc.PairwiseDistances():
            return skcmc.cmc_curve(Y, value)
        case skcmc.IdentificationResult():
            return _ask_ranking(value)
        case skcmc.VerificationResult():
            return [
                value.summary(list(value.summary())),  # by name, no TAR is left as NaN
                value.rows(),
                [curve[::16] for curve in value.roc_curve()],
                [value.threshold_at_eer(), value.threshold_at_far(0.1)],
                value.at_threshold(0.7).summary(),
            ]
        case skcmc.GroupResults():
            names = list(next(iter(value.values())).summary())
            return [value.rows(names), list(map(_ask, value.values()))]
        case skcmc.Candidates():
            return [value.scores, value.indices, skcmc.cmc_curve(Y, value, fusion=None)]
        case skcmc.DetectionResult():
            return [
                value.summary(),
                value.rows(),
                value.precision_recall_curve("a"),
                value.best_thresholds(),
                value.confusion_matrix(0.3),
                value.error_breakdown().costs,
                *_if_held(lambda: list(map(value.rows, ["detection", "object"]))),
            ]
        case skcmc.Menagerie():
            return [value.rows(), repr(value)]
        case skcmc.Boxes():
            return list(value)
        case skcmc.io.ScoreTable():
            asked = [value.y_true, value.y_score, value.labels, value.score_type]
            return asked if value.pair_ids is None else [*asked, value.pair_ids]
    return repr(value)


def _ask_ranking(result):
    asked = [result.summary(), result.rows(), result.cmc_curve()]
    asked += [*_if_held(result.confusion_matrix), result.n_probes, result.n_unmatched]
    if result.n_unmatched:
        asked += [result.open_set_curve(), result.dir_at_fpir(0.5)]
    return asked + _if_held(lambda: result.summary(["map@r", "ndcg@5"]))


def _if_held(ask):
    """Return the answer in a list, or an empty list if the object does not hold it."""
    with contextlib.suppress(ValueError):
        return [ask()]
    return []


def _as_json(value):
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    return f"{value:.9g}" if isinstance(value, float) else value
