"""One small scene, written in each format of boxes."""

import copy
import json

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

NAMES = ["traffic light", "café_table", "route 66"]
WIDTH, HEIGHT = 256, 128  # powers of two keep YOLO's fractions exact

# Class, score and continuous corners, by image.
TRUTH = {
    "a": [(0, None, [8, 8, 40, 56]), (1, None, [64.5, 32, 128, 96])],
    "b.2": [],
    "c d": [(2, None, [16, 64, 80, 120]), (0, None, [160, 16, 192, 80])],
}
FOUND = {
    "a": [(0, 0.875, [8, 8, 40, 52]), (1, 0.5, [66, 32.5, 128, 96])],
    "b.2": [(2, 0.75, [4, 4, 20, 20])],
    "c d": [(2, 0.625, [16, 60, 80, 120])],
}


def contents(boxes):
    """Return what a reader gave as plain values, whatever the order in an image."""
    return [
        sorted(
            zip(
                item["labels"].tolist(),
                item["scores"].tolist() if "scores" in item else [None] * 99,
                item["boxes"].tolist(),
                strict=False,
            )
        )
        for item in boxes
    ]


def assert_is_scene(y_true, y_pred):
    for boxes, scene in ((y_true, TRUTH), (y_pred, FOUND)):
        assert contents(boxes) == [
            sorted((NAMES[label], score, box) for label, score, box in rows)
            for rows in scene.values()
        ]


def write(folder, files):
    """Write texts, bytes or rows of fields by file name, and return the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        if isinstance(content, list):
            content = "".join(" ".join(map(str, row)) + "\n" for row in content)
        is_text = isinstance(content, str)
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if is_text else content)
    return folder


def inclusive(box):
    return [box[0], box[1], box[2] - 1, box[3] - 1]


def scored(score):
    return [] if score is None else [score]


def text_rows(scene):
    return {
        f"{image}.txt": [[NAMES[c], *scored(s), *inclusive(box)] for c, s, box in rows]
        for image, rows in scene.items()
    }


def class_rows(scene, prefix="comp4_det_test_"):
    return {
        f"{prefix}{name}.txt": [
            [image, score, *inclusive(box)]
            for image, rows in scene.items()
            for c, score, box in rows
            if NAMES[c] == name
        ]
        for name in NAMES
    }


def yolo_rows(scene):
    def fractions(x1, y1, x2, y2):
        numbers = [(x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1]
        return (np.array(numbers) / [WIDTH, HEIGHT, WIDTH, HEIGHT]).tolist()

    return {
        f"{image}.txt": [[c, *fractions(*box), *scored(s)] for c, s, box in rows]
        for image, rows in scene.items()
    }


def xml_object(name="cat", box=(10, 10, 49, 49), more=""):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    corners = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags)
    return f"<object>{more}<name>{name}</name>\n<bndbox>{corners}</bndbox></object>\n"


def xml_texts(scene):
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return {
        f"{image}.xml": f"<annotation>\n<filename>{image}.jpg</filename>{size}\n"
        + "".join(xml_object(NAMES[c], inclusive(box)) for c, _, box in rows)
        + "</annotation>\n"
        for image, rows in scene.items()
    }


def coco_data_set(scene, first_id=1):
    size = {"width": WIDTH, "height": HEIGHT}
    return {
        "images": [
            {"id": number, "file_name": f"photos/{image}.jpg", **size}
            for number, image in enumerate(scene, first_id)
        ],
        "categories": [{"id": i, "name": n} for i, n in enumerate(NAMES, first_id)],
        "annotations": [
            {
                "image_id": number,
                "category_id": c + first_id,
                "bbox": [x1, y1, x2 - x1, y2 - y1],
                **({} if score is None else {"score": score}),
            }
            for number, rows in enumerate(scene.values(), first_id)
            for c, score, (x1, y1, x2, y2) in rows
        ],
    }


def as_json(content):
    return json.dumps(content, ensure_ascii=False, indent=1)


def pycocotools_figures(truth, results):
    coco = COCO()
    coco.dataset = {"info": {}} | copy.deepcopy(truth)
    coco.createIndex()
    evaluation = COCOeval(coco, coco.loadRes(copy.deepcopy(results)), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return np.where(evaluation.stats < 0, np.nan, evaluation.stats).tolist()
