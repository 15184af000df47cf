"""YOLO projects as they come: data.yaml, images' headers and predictions.json."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

from skcmc import evaluate_detections
from skcmc.io import read_coco, read_yolo
from tests.cli.conftest import run  # noqa: F401
from tests.io.box_files.messages import misread, refused, warned
from tests.io.box_files.scene import (
    FOUND,
    HEIGHT,
    NAMES,
    TRUTH,
    WIDTH,
    assert_is_scene,
    contents,
    pycocotools_figures,
    write,
    yolo_rows,
)

pytestmark = pytest.mark.usefixtures("run")  # which changes to an empty folder
BOX = "0.5 0.5 0.25 0.5"


def save_image(path, size=(WIDTH, HEIGHT), orientation=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif[274] = orientation or 1
    Image.new("RGB", size).save(path, **({"exif": exif} if orientation else {}))


def project(fields="val: images/val", folder="{}/val", home="set", names=NAMES):
    """Write the scene. Its image without objects has no label file."""
    for name in TRUTH:
        save_image(Path(home, folder.format("images"), f"{name}.jpg"))
    labels = {name: rows for name, rows in yolo_rows(TRUTH).items() if rows}
    write(Path(home, folder.format("labels")), labels)
    text = f"{fields}\nnames: {json.dumps(names)}\n"
    return write(Path(home), {"data.yaml": text}) / "data.yaml"


def results(scene=FOUND, ids=(1, 2, 3)):
    return [
        {"image_id": name, "category_id": ids[c], "bbox": [x, y, x2 - x, y2 - y]}
        | {"score": score}
        for name, rows in scene.items()
        for c, score, (x, y, x2, y2) in rows
    ]


def save(records):
    Path("found.json").write_text(json.dumps(records))
    return "found.json"


@pytest.mark.parametrize(
    ("fields", "folder"),
    [
        ("val: images/val", "{}/val"),
        ("val: ../valid/images\ntest: ../test/images", "valid/{}"),
        ("valid: valid/images", "valid/{}"),
        ("validation: [./valid]", "valid/{}"),
        ("path: /content/drive/birds\nval: images/val", "{}/val"),
        ("path: /content/birds\nval: images", "{}"),
        ("path: C:\\Users\\me\\birds\nval: images\\val", "{}/val"),
        ("path: ../datasets/birds\nval: images/val", "{}/val"),
        ("path:\nval: /kaggle/input/birds/valid/images", "valid/{}"),
        ("val: Birds-3/valid/images", "valid/{}"),
        ("path: data\nval: images/val", "data/{}/val"),
        ("val: photos", "photos"),
        ("val: images/val\ndownload: open('ran', 'w')", "{}/val"),
    ],
)
def test_layouts(fields, folder):
    path = project(fields, folder)
    assert_is_scene(*read_yolo(path, save(results())))
    assert_is_scene(*read_yolo(path, write(Path("saved"), yolo_rows(FOUND))))
    assert not list(Path().rglob("ran"))


@pytest.mark.parametrize("home", ["birds", "datasets/birds"])
def test_a_path_from_the_working_folder(home):
    text = project("path: birds\nval: images/val", home=home).read_text()
    path = write(Path("config"), {"birds.yml": text}) / "birds.yml"
    assert_is_scene(*read_coco(read_yolo(path)[0], results()))


@pytest.mark.parametrize(
    "start", ["./images/val/", "set/images/val/", "/mnt/x/images/val/", "images\\val\\"]
)
def test_a_list_of_images(start):
    path = project("val: val.txt")
    save_image("set/images/val/not listed.jpg")
    write(Path("set/labels/val"), {"not listed.txt": f"0 {BOX}"})
    lines = "".join(f"{start}{name}.jpg\r\n\r\n" for name in reversed(TRUTH))
    write(Path("set"), {"val.txt": lines})
    assert_is_scene(*read_yolo(path, results()))
    Path("set/images/val/a.jpg").unlink()
    with refused(r"val.txt, line 5: .*a\.jpg"):
        read_yolo(path)


@pytest.mark.parametrize("entry", ["[images/day, images/night]", "images"])
def test_folders_whose_images_share_a_name(entry):
    for folder, width in ("day", 40), ("night", 80):
        save_image(f"images/{folder}/1.png", (width, 20))
        write(Path("labels", folder), {"1.txt": f"0 {BOX}"})
    write(Path(), {"data.yaml": f"val: {entry}\nnc: 1"})
    saved = write(Path("saved"), {"night_1.txt": f"0 {BOX} 0.5"})
    y_true, y_pred = read_yolo("data.yaml", saved)
    assert [item["image_id"] for item in y_true] == ["day/1", "night/1"]
    assert contents(y_pred) == [[], [("class_0", 0.5, [30, 5, 50, 15])]]
    with refused("found.json.*several images"):
        read_yolo("data.yaml", save(results({1: FOUND["a"][:1]})))


def test_sizes_go_by_the_longest_end_of_the_path():
    for folder in "day", "night":
        save_image(f"images/{folder}/1.png")
        write(Path("labels", folder), {"1.txt": f"0 {BOX}"})
    write(Path(), {"data.yaml": "val: images\nnc: 1"})
    sizes = {"/set/day/1.png": (40, 20), "/set/night/1.png": (80, 20)}
    y_true, _ = read_yolo("data.yaml", image_sizes=sizes)
    assert [item["image_size"] for item in y_true] == [(40, 20), (80, 20)]
    with refused("--image-sizes .*'day/1'"):
        read_yolo("data.yaml", image_sizes={"a/1.png": (40, 20), "b/1.png": (80, 20)})


def test_an_image_above_its_namesake_is_not_taken_for_it():
    path = project()
    save_image("set/images/val/more/a.jpg")
    with refused("'a' stands for several images"):
        read_yolo(path, results())


def test_splits(run):  # noqa: F811
    path = project("val: valid/images\ntest: images/test", "{}/test")
    assert_is_scene(*read_yolo(path, results(), split="test"))
    assert run(f"detect {path} {save(results())} --split test").status == 0
    with refused("data.yaml has no split 'train'.*'val', 'test'.*--split"):
        read_yolo(path, split="train")
    with refused("data.yaml: .*valid/images.*--split.*--names"):
        read_yolo(path)  # "images" is there, but holds another split
    with refused("--split test .*data.yaml"):
        read_yolo("set/labels/test", split="test")


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", [None, 3, 5, 6, 8])
def test_sizes_are_as_shown_and_no_pixel_is_decoded(monkeypatch, suffix, orientation):
    save_image(f"images/a.{suffix}", (40, 20), orientation)
    with Image.open(f"images/a.{suffix}") as image:
        shown = ImageOps.exif_transpose(image).size
    assert shown == ((20, 40) if orientation in (5, 6, 8) else (40, 20))
    write(Path("labels"), {"a.txt": f"0 {BOX}"})
    write(Path(), {"data.yaml": "val: images\nnames: [cat]"})
    monkeypatch.delattr(ImageFile.ImageFile, "load")
    monkeypatch.delattr(Image.Image, "load")
    assert read_yolo("data.yaml")[0][0]["image_size"] == shown


@pytest.mark.parametrize("n_bytes", [0, 3, 100])
def test_a_damaged_header_matters_unless_sizes_are_given(n_bytes):
    path, image = project(), Path("set/images/val/a.jpg")
    image.write_bytes(image.read_bytes()[:n_bytes])
    with refused(r"a\.jpg: .*--image-sizes"):
        read_yolo(path)
    assert_is_scene(*read_yolo(path, results(), image_sizes=(WIDTH, HEIGHT)))


def test_damaged_exif_turns_nothing():
    path = project()
    Image.new("RGB", (WIDTH, HEIGHT)).save("set/images/val/a.jpg", exif=b"Exif\0\0??")
    assert_is_scene(*read_yolo(path, results()))


def test_missing_files():
    path = project()
    Path("set/images/val/a.jpg").unlink()
    with warned(r"a\.txt has no image"), refused("found.json.*'a'.*--split"):
        read_yolo(path, save(results()))
    shutil.rmtree("set/labels")
    with refused("data.yaml: .*label.*labels.val"):
        read_yolo(path)


def test_a_class_outside_the_names():
    with refused(r"c d\.txt, line 1: .*'2'.*data.yaml"):
        read_yolo(project(names=NAMES[:2]))
    with refused(r"found.json, field \[2\]: .* 7 .*--prediction-names"):
        read_yolo(project(), save(results(ids=(1, 2, 7))))


def test_labels_get_sizes_from_their_images(run):  # noqa: F811
    project(folder="valid/{}")
    options = {"names": NAMES, "first_class_id": 1}
    assert_is_scene(*read_yolo("set/valid/labels", results(), **options))
    fractions, _ = read_yolo("set/valid/labels", names=NAMES)
    assert fractions[0]["normalized"]
    assert_is_scene(*read_coco(fractions, results(), first_class_id=1))

    write(Path("saved"), yolo_rows(FOUND))
    command = f"detect set/valid/labels saved {save(results(ids=(0, 1, 2)))} --json"
    first, second = run(command, "--protocol=coco").models
    assert first["map_small"] is None and first["map_medium"] > 0  # noqa: PT018
    assert first | {"name": "found"} == second

    write(Path("labels"), yolo_rows(TRUTH))
    sizes = "set/valid/images"
    assert_is_scene(*read_yolo("labels", "saved", names=NAMES, image_sizes=sizes))
    outcome = run(f"detect labels saved --image-sizes {sizes} --protocol coco --json")
    assert outcome.models == [first]
    Path(sizes, "a.jpg").unlink()
    with refused("--image-sizes .*'a'"):
        read_yolo("labels", image_sizes=sizes)
    with refused("'a'.*--image-sizes"):
        read_yolo("set/valid/labels", results(), **options)


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("names", [NAMES, ["unused", *NAMES, "spare"]])
def test_the_numbering_that_fits_is_taken_and_stated(run, names, first):  # noqa: F811
    path, offset = project(names=names), names.index(NAMES[0])
    labels = {k: [[c + offset, *b] for c, *b in v] for k, v in yolo_rows(TRUTH).items()}
    write(Path("set/labels/val"), labels)
    found = save(results(ids=np.arange(first + offset, 9).tolist()))
    assert_is_scene(*read_yolo(path, found))
    assert_is_scene(*read_yolo(path, found, first_class_id=first))
    out = run(f"detect {path} {found}").out
    assert f"counts from {first} ({first} is {names[0]!r})" in out
    assert "Protocol: coco" in out


def test_the_most_confident_detection_tells_the_numbering():
    every_class = {
        name: [
            (k, 0.9 if k == c else 0.01, box) for c, _, box in rows for k in range(3)
        ]
        for name, rows in TRUTH.items()
    }
    pair = read_yolo(project(names=[*NAMES, "spare"]), results(every_class))
    assert evaluate_detections(*pair).summary()["map"] == 1


def test_a_numbering_that_fits_both_ways():
    path, stray = project(), save(results({"b.2": [(0, 0.5, [4, 4, 20, 20])]}))
    with refused("found.json.*--first-class-id 1.*--first-class-id 0"):
        read_yolo(path, stray)
    for first in 0, 1:
        _, y_pred = read_yolo(path, stray, first_class_id=first)
        assert y_pred[1]["labels"].tolist() == [NAMES[1 - first]]
    assert contents(read_yolo(path, save([]))[1]) == [[], [], []]


@pytest.mark.parametrize(("ids", "stated"), [((1, 13, 90), "COCO"), ((1, 12, 80), "1")])
def test_cocos_own_classes(run, ids, stated):  # noqa: F811
    names = [NAMES[0], *(f"class {n}" for n in range(1, 79)), "toothbrush"]
    path = project(names=names)
    labels = {
        name: [[(0, 11, 79)[c], *box] for c, *box in rows]
        for name, rows in yolo_rows(TRUTH).items()
    }
    write(Path("set/labels/val"), labels)
    _, y_pred = read_yolo(path, save(results(ids=ids)))
    found = [label for item in y_pred for label in item["labels"]]
    assert found == [NAMES[0], "class 11", "toothbrush", "toothbrush"]
    assert stated in run(f"detect {path} found.json").out.splitlines()[1]


def test_first_class_id_without_a_project():
    labels, size = write(Path("labels"), yolo_rows(TRUTH)), (WIDTH, HEIGHT)
    with refused("--first-class-id 1"):
        read_yolo(labels, results(), names=NAMES, image_sizes=size)
    _, y_pred = read_yolo(labels, results(), image_sizes=size, first_class_id=1)
    assert y_pred[0]["labels"].tolist() == [0, 1]
    for bad in "1", True, 1.5:
        with refused("^--first-class-id "):
            read_yolo(labels, results(), first_class_id=bad)
    with refused("--first-class-id .*--prediction-names"):
        read_yolo(labels, labels, first_class_id=1)


@pytest.mark.parametrize("points", [".45 .45 .55 .55", ".1 .9 1 .9 .1 .98"])
def test_the_shape_of_keypoints_settles_what_a_line_holds(points):
    path = project(f"val: images/val\nkpt_shape: [2, {len(points.split()) // 2}]")
    files = {"labels": yolo_rows(TRUTH), "saved": yolo_rows(FOUND)}
    for folder, rows in zip(("set/labels/val", "saved"), files.values(), strict=True):
        posed = {k: [[*r[:5], points, *r[5:]] for r in v] for k, v in rows.items()}
        write(Path(folder), posed)
    assert_is_scene(*read_yolo(path, "saved"))
    with refused("a.txt, line 1: .*save_conf"):
        read_yolo(path, "set/labels/val")


def test_a_project_without_a_shape_of_keypoints_has_polygons():
    path, outline = project(), ".1 .1 .3 .1 .4 .2 .3 .3 .1 .3"
    labels = write(
        Path("set/labels/val"), {"a.txt": f"0 {outline}\n" * 10, "c d.txt": ""}
    )
    for y_true, _ in (
        read_yolo(path),
        read_yolo(labels, names=path, image_sizes=(WIDTH, HEIGHT)),
    ):
        corners = y_true[0]["boxes"][0] / [WIDTH, HEIGHT, WIDTH, HEIGHT]
        assert corners == pytest.approx([0.1, 0.1, 0.4, 0.3])
    with misread("a.txt, line 1: .*kpt_shape"):  # this file says nothing of the task
        read_yolo(labels, names=write(Path(), {"n.yaml": "names: [cat]"}) / "n.yaml")


@pytest.mark.parametrize("seed", range(3))
def test_a_random_project_gives_pycocotools_figures(run, seed):  # noqa: F811
    rng = np.random.default_rng(seed)
    truth = {"images": [], "annotations": []}
    truth["categories"] = [{"id": c} for c in (1, 2, 3)]
    found = []
    for number in range(12):
        size, name = rng.integers(100, 400, 2), f"{7 * number:06d}"
        is_turned = number % 3 == 0
        stored = tuple(size[::-1] if is_turned else size)
        save_image(f"valid/images/{name}.jpg", stored, 6 * is_turned)
        truth["images"].append({"id": 7 * number})
        lines = []
        for _ in range(rng.integers(5)):
            c, box = int(rng.integers(3)), rng.uniform(0.05, 0.45, 4)
            lines.append([c, *(box[:2] + box[2:] / 2), *box[2:]])
            box = box * np.tile(size, 2)
            record = {"image_id": 7 * number, "category_id": c + 1}
            stated = {"id": len(found) + 1, "area": box[2] * box[3], "iscrowd": 0}
            truth["annotations"].append(record | stated | {"bbox": box.tolist()})
            moved = (box * rng.uniform(0.9, 1.1, 4)).tolist()
            named = {"file_name": f"{name}.jpg"} if seed else {}
            found.append(record | named | {"bbox": moved, "score": rng.random()})
        write(Path("valid/labels"), {f"{name}.txt": lines} if lines else {})
    write(Path(), {"data.yaml": "val: ../valid/images\nnames: {0: a, 1: b, 2: c}"})
    (model,) = run(f"detect data.yaml {save(found)} --json").models
    figures = np.array(list(model.values())[1:], dtype=float)
    np.testing.assert_allclose(figures, pycocotools_figures(truth, found), atol=1e-12)


def project_of(sizes):
    """Write images that each have one box, which fills it."""
    for name, size in sizes.items():
        save_image(Path("images/val", name), size)
        label = Path("labels/val", name).with_suffix(".txt")
        label.parent.mkdir(parents=True, exist_ok=True)
        label.write_text("0 0.5 0.5 1 1")
    Path("data.yaml").write_text("val: images/val\nnames: [cat]")
    return "data.yaml"


@pytest.mark.parametrize("prefix", ["", "images/val/", "C:\\set\\val\\", None])
@pytest.mark.parametrize(
    "names",
    [
        ["a.jpg", "b.jpg", "more/a.jpg"],
        ["day/a.jpg", "night/a.jpg"],
        ["a.jpg", "a.png", "more/a.jpg"],
        ["a.jpg", "more/a.jpg", "more/a.png"],
    ],
)
def test_given_sizes_of_images_that_share_a_stem(names, prefix):
    sizes = {name: (100 * n, 80) for n, name in enumerate(names, 1)}
    given = "images/val" if prefix is None else {prefix + n: sizes[n] for n in names}
    y_true, _ = read_yolo(project_of(sizes), image_sizes=given)
    assert [tuple(item["boxes"][0, 2:]) for item in y_true] == list(sizes.values())


def test_no_image_takes_the_size_of_its_namesake():
    path = project_of(dict.fromkeys(["a.jpg", "more/a.jpg", "more/b.jpg"], (9, 9)))
    for name in "ab":
        save_image(f"flat/{name}.jpg")
    for given in "flat", dict.fromkeys("ab", (8, 4)):
        with refused("--image-sizes .*'more/a'"):
            read_yolo(path, image_sizes=given)
    with refused("--image-sizes .*'a'"):
        read_yolo(path, image_sizes=dict.fromkeys(["more/a", "b"], (8, 4)))
    y_true, _ = read_yolo(
        path, image_sizes={"a": (1, 4), "more/a": (2, 4), "b": (3, 4)}
    )
    assert [item["boxes"][0, 2] for item in y_true] == [1, 2, 3]


def test_folder_of_sizes_with_several_extensions():
    write(Path("labels"), {"a.jpg.txt": "0 0.5 0.5 1 1"})
    save_image("photos/a.jpg.png", (30, 20))
    save_image("photos/a.png", (60, 20))
    y_true, _ = read_yolo("labels", image_sizes="photos")
    assert y_true[0]["boxes"].tolist() == [[0, 0, 30, 20]]
    write(Path("labels"), {"b.txt": "0 0.5 0.5 1 1"})
    save_image("photos/b.jpg", (30, 20))
    save_image("photos/b.png", (60, 20))
    with refused("--image-sizes .*'b'"):
        read_yolo("labels", image_sizes="photos")
