"""PASCAL VOC's XML, and detections in a file a class or a file an image."""

import pytest

from skcmc import EvaluationWarning
from skcmc.io import ReadError, read_voc
from tests.io.box_files import (
    FOUND,
    TRUTH,
    assert_is_scene,
    class_rows,
    contents,
    text_rows,
    write,
    xml_object,
    xml_texts,
)

LINE = "0.5 10 10 49 49"


@pytest.fixture
def truth(tmp_path):
    return write(tmp_path / "truth", xml_texts(TRUTH))


def annotation(*objects):
    return f"<annotation>{''.join(objects)}</annotation>"


def labels_of(boxes):
    return [item["labels"].tolist() for item in boxes]


@pytest.mark.parametrize(
    "prefix",
    [
        "comp4_det_test_",
        "",
        "det_val_",
        "comp4_1f2e-77_det_test_",
        "comp3_det_my_set_",
        "run-2_",
    ],
)
def test_files_by_class(truth, tmp_path, prefix):
    found = write(tmp_path / "found", class_rows(FOUND, prefix))
    assert_is_scene(*read_voc(truth, found))


def test_files_by_image(truth, tmp_path):
    y_true, y_pred = read_voc(truth, write(tmp_path / "found", text_rows(FOUND)))
    assert_is_scene(y_true, y_pred)
    assert [y_true[2][key] for key in ("image_id", "file_name", "image_size")] == [
        "c d",
        "c d.jpg",
        (256, 128),
    ]


def test_file_names_may_spell_spaces_as_underscores(truth, tmp_path):
    files = {name.replace(" ", "_"): rows for name, rows in class_rows(FOUND).items()}
    assert_is_scene(*read_voc(truth, write(tmp_path / "found", files)))


def test_a_class_is_not_taken_for_one_that_it_ends_with(tmp_path):
    write(tmp_path, {"a.xml": annotation(xml_object("dog"), xml_object("train"))})
    write(tmp_path, {f"{name}.txt": f"a {LINE}" for name in ("hot_dog", "train")})
    assert labels_of(read_voc(tmp_path, tmp_path)[1]) == [["hot_dog", "train"]]
    with pytest.warns(EvaluationWarning, match="read as class 'hot_dog'"):
        read_voc(tmp_path, tmp_path / "hot_dog.txt")


def test_numbered_images_and_classes(tmp_path):
    truth = write(
        tmp_path / "truth", {f"{i}.xml": annotation(xml_object(i)) for i in "01"}
    )
    found = write(tmp_path / "found", {"0.txt": f"1 {LINE}"})
    with pytest.raises(ReadError, match="of an image or of a class"):
        read_voc(truth, found)
    write(truth, {f"{i}.xml": annotation(xml_object("dog")) for i in "01"})
    with pytest.raises(ReadError, match=r"0.txt, line 1: .*Pass prediction_names"):
        read_voc(truth, found)
    _, y_pred = read_voc(truth, found, prediction_names=["cat", "dog"])
    assert labels_of(y_pred) == [["dog"], []]


def test_stale_filename_counts_only_if_no_stem_fits(tmp_path):
    for name in "ab":
        write(
            tmp_path,
            {f"{name}.xml": annotation(f"<filename>old_{name}.jpg</filename>")},
        )
    write(tmp_path, {"det_test_cat.txt": f"old_b {LINE}"})
    assert labels_of(read_voc(tmp_path, tmp_path)[1]) == [[], ["cat"]]
    write(tmp_path, {"det_test_cat.txt": f"a {LINE}\nold_b {LINE}"})
    with pytest.raises(
        ReadError, match="line 2: the image 'old_b' is not in the truth"
    ):
        read_voc(tmp_path, tmp_path)


def test_parts_attributes_and_difficult(tmp_path):
    part = xml_object("hand", (1, 1, 5, 5)).replace("object>", "part>")
    attribute = "<attributes><attribute><name>worn</name></attribute></attributes>"
    objects = [
        xml_object("person", more=part + attribute),
        xml_object("dog", more="<difficult>1</difficult>"),
        xml_object("cat", more="<difficult>Unspecified</difficult>"),
    ]
    (item,), _ = read_voc(write(tmp_path, {"a.xml": annotation(*objects)}))
    assert item["labels"].tolist() == ["person", "dog", "cat"]
    assert item["boxes"].tolist() == [[10, 10, 50, 50]] * 3
    assert item["difficult"].tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("declared", "actual", "name"),
    [
        ("GBK", "gbk", "行人"),
        ("ISO-8859-2", "iso-8859-2", "łódź"),
        ("UTF-16", "utf-8", "café"),
        ("UTF-8", "utf-16", "café"),
        ("UTF-8", "cp1252", "café"),
    ],
)
def test_declared_encoding(tmp_path, declared, actual, name):
    text = f'\n<?xml version="1.0" encoding="{declared}"?>' + annotation(
        xml_object(name)
    )
    y_true, _ = read_voc(write(tmp_path, {"a.xml": text.encode(actual)}))
    assert labels_of(y_true) == [[name]]


def test_tags_in_upper_case_and_decimal_commas(tmp_path):
    text = annotation(xml_object("A", (" 1,5\n", "2e0", 8.25, 9))).upper()
    y_true, _ = read_voc(write(tmp_path, {"a.xml": text}))
    assert contents(y_true) == [[("A", None, [1.5, 2, 9.25, 10])]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not well-formed"),
        ("<annotation>\n<object>", "line 2.*cut short"),
        ("<annotations><image/></annotations>", "not a PASCAL VOC file"),
        (
            '<?xml version="1.0" encoding="hex"?><annotation/>',
            "encoding that it declares",
        ),
        ('<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "entities"),
        (f'<annotation xmlns:a="{"u" * 500}"/>', "very long namespace"),
        (annotation("<a>" * 100, "</a>" * 100), "more than 100 levels"),
        (
            annotation("<object><name>a</name></object>"),
            "object 1: expected one <bndbox>",
        ),
        (annotation(xml_object(), xml_object("")), "object 2, <name>"),
        (annotation(xml_object(box=(1, 2, "", 4))), "<xmax> must be a number"),
        (annotation(xml_object(box=(1, 2, "nan", 4))), "object 1: .*NaN"),
        (annotation(xml_object(box=(9, 2, 3, 4))), "object 1: .*negative width"),
        (annotation(xml_object(box=(0.1, 0.2, 0.3, 0.4))), "is for pixels"),
        (annotation(xml_object(more="<difficult>2</difficult>")), "must be 0 or 1"),
    ],
    ids=lambda value: value[:30],
)
def test_bad_xml(tmp_path, text, message):
    with pytest.raises(ReadError, match=f"bad.xml.*{message}"):
        read_voc(write(tmp_path, {"bad.xml": text}))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"route 66.txt": f"a {LINE}\n\nz {LINE}"}, "66.txt, line 3: the image 'z'"),
        ({"z.txt": f"route 66 {LINE}"}, "z.txt: the image 'z' is not in the truth"),
        ({"det_test_a.txt": "a 0.5 1 2"}, "line 1: expected 'image score x y x2 y2'"),
        ({"det_test_cat.txt": "", "det_val_cat.txt": ""}, "both hold class 'cat'"),
        ({"a.xml": ""}, "holds no .txt label files, only a.xml"),
    ],
)
def test_bad_detections(truth, tmp_path, files, message):
    with pytest.raises(ReadError, match=message):
        read_voc(truth, write(tmp_path / "found", files))


def test_wrong_paths(truth):
    with pytest.raises(ReadError, match=r"holds no \.xml label files, only truth"):
        read_voc(truth.parent)
    with pytest.raises(FileNotFoundError):
        read_voc(truth, truth / "missing")
    with pytest.raises(ReadError, match="truth must be the path of a folder; got list"):
        read_voc([])
