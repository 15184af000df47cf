"""Box files that would give a wrong figure if they were read without a word."""

import pandas as pd
import pytest

from skcmc.io import read_box_text, read_coco, read_voc
from tests.io.box_files.messages import misread, refused
from tests.io.box_files.scene import (
    FOUND,
    NAMES,
    TRUTH,
    assert_is_scene,
    class_rows,
    coco_data_set,
    write,
    xml_texts,
)
from tests.private import read_boxes


def in_a_row(n_images, score=None, n_boxes=1):
    """Give each image boxes of its own, at a place that no other image has."""
    return {
        str(i + 1): [(i % 2, score, [20 * i, 0, 20 * i + 9, 9])] * n_boxes
        for i in range(n_images)
    }


def results_of(scene):
    return coco_data_set(scene)["annotations"]


def test_total_row_is_told_from_a_class_of_that_name(tmp_path):
    rows = [["date", 1, 2, 30, 40], ["shop", 5, 6, 70, 80]]
    write(tmp_path, {"a.txt": [*rows, ["Total", 6, 8, 100, 120]]})
    with refused(r"a\.txt, line 3: .*sum"):
        read_box_text(tmp_path)
    write(tmp_path, {"a.txt": [*rows, ["Total", 6, 90, 100, 120]]})
    assert read_box_text(tmp_path)[0][0]["labels"].tolist() == ["date", "shop", "Total"]


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("index", [[0, 1], ["a.jpg", "a.jpg"]])
def test_column_before_the_class_is_refused(tmp_path, index, separator):
    columns = ["class", "xmin", "ymin", "xmax", "ymax"]
    frame = pd.DataFrame([["cat", 1, 2, 30, 40], ["dog", 5, 6, 70, 80]], index, columns)
    frame.to_csv(tmp_path / "a.txt", sep=separator)
    with refused(rf"a.txt, line 2: .*'{index[0]}'"):
        read_box_text(tmp_path)


def test_class_names_may_begin_with_a_number(tmp_path):
    write(tmp_path, {"a.txt": "10 euro 1 2 30 40\n20 euro 5 6 70 80\n"})
    assert read_box_text(tmp_path)[0][0]["labels"].tolist() == ["10 euro", "20 euro"]


def test_accents_match_however_they_are_stored(tmp_path):
    truth = write(tmp_path / "truth", {"a.txt": "caf\u00e9 1 2 30 40"})
    found = write(tmp_path / "found", {"a.txt": "cafe\u0301 0.9 1 2 30 40"})
    assert read_box_text(truth, found)[1][0]["labels"].tolist() == ["caf\u00e9"]


def test_one_wrong_class_is_only_a_poor_model():
    (result,) = results_of(in_a_row(1, score=0.9))
    _, y_pred = read_coco(coco_data_set(in_a_row(1)), [result], prediction_names=NAMES)
    assert y_pred[0]["labels"].tolist() == [NAMES[1]]


def test_image_ids_that_are_file_numbers():
    truth = coco_data_set(dict(reversed(in_a_row(12).items())))
    with misread("image_id .*'file_name'"):
        read_coco(truth, results_of(in_a_row(12, score=0.9)))


@pytest.mark.parametrize("flag", ["", " -1"])
def test_image_set_selects_a_split(tmp_path, flag):
    write(tmp_path / "Annotations", xml_texts(TRUTH | {"train1": TRUTH["a"]}))
    found = write(tmp_path / "results", class_rows(FOUND))
    listed = "".join(f"{name}{flag}\n" for name in TRUTH)
    folder = write(tmp_path / "ImageSets/Main", {"test.txt": listed, "val.txt": "e"})
    assert_is_scene(*read_voc(folder / "test.txt", found))
    y_true, (y_pred,), _ = read_boxes(folder / "test.txt", [found])
    assert_is_scene(y_true, y_pred)
    with refused(r"val\.txt .*'e'"):
        read_voc(folder / "val.txt")


def test_xml_namespace_hides_no_object(tmp_path):
    root = '<annotation xmlns="urn:voc">'
    texts = {k: v.replace("<annotation>", root) for k, v in xml_texts(TRUTH).items()}
    assert_is_scene(*read_voc(write(tmp_path, texts | class_rows(FOUND)), tmp_path))
