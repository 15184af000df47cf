"""PASCAL VOC's XML, and detections in a file a class or a file an image."""

import pytest

from skcmc.io import read_voc
from tests.io.box_files.messages import misread, refused
from tests.io.box_files.scene import (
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


@pytest.mark.parametrize("stem", ["hot_dog", "mydog", "run-2_dog", "dog_results"])
def test_a_class_is_not_taken_for_one_that_it_contains(tmp_path, stem):
    write(
        tmp_path, {"a.xml": annotation(xml_object("dog")), f"{stem}.txt": f"a {LINE}"}
    )
    with misread(f"{stem}.txt .*'{stem}'.*'dog' has no file"):
        read_voc(tmp_path, tmp_path)
    assert labels_of(read_voc(tmp_path, tmp_path, check_input=False)[1]) == [[stem]]
    write(tmp_path, {"dog.txt": f"a {LINE}"})
    assert sorted(labels_of(read_voc(tmp_path, tmp_path)[1])[0]) == sorted(
        ["dog", stem]
    )


def test_numbered_images_and_classes(tmp_path):
    truth = write(
        tmp_path / "truth", {f"{i}.xml": annotation(xml_object(i)) for i in "01"}
    )
    found = write(tmp_path / "found", {"0.txt": f"1 {LINE}"})
    with refused("0.txt .*--detection-format text"):
        read_voc(truth, found)
    write(truth, {f"{i}.xml": annotation(xml_object("dog")) for i in "01"})
    with refused(r"0.txt, line 1: .*--prediction-names"):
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
    with refused("line 2: .*'old_b'"):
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
    text = annotation(xml_object("A", (" 1,5\n", "2e0", "8,25", 9))).upper()
    y_true, _ = read_voc(write(tmp_path, {"a.xml": text}))
    assert contents(y_true) == [[("A", None, [1.5, 2, 9.25, 10])]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "XML.*line 1"),
        ("<annotation>\n<object>", "XML.*line 2"),
        ("<annotations><image/></annotations>", "<annotations>"),
        (
            '<?xml version="1.0" encoding="hex"?><annotation/>',
            "'hex'",
        ),
        ('<!DOCTYPE a [<!ENTITY b "c">]><annotation>&b;</annotation>', "DOCTYPE"),
        ('<!DOCTYPE a [<!ATTLIST a b CDATA "c">]><annotation/>', "DOCTYPE"),
        (annotation(xml_object(), xml_object(box=(1, "1_0", 30, 40))), "2, <ymin>"),
        (f'<annotation xmlns:a="{"u" * 500}"/>', "namespace"),
        (
            annotation("<object><name>a</name></object>"),
            "object 1: .*<bndbox>",
        ),
        (annotation(xml_object(), xml_object("")), "object 2, <name>"),
        (annotation(xml_object(box=(1, 2, "", 4))), "object 1, <xmax>"),
        (annotation(xml_object(box=(1, 2, "nan", 4))), "object 1, <xmax>.*'nan'"),
        (annotation(xml_object(box=(9, 2, 3, 4))), "object 1: .*negative"),
        (annotation(xml_object(box=(0.1, 0.2, 0.3, 0.4))), "object 1: .*pixels"),
        (
            annotation(xml_object(more="<difficult>2</difficult>")),
            "object 1: <difficult>.*'2'",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_bad_xml(tmp_path, text, message):
    with refused(f"bad.xml.*{message}"):
        read_voc(write(tmp_path, {"bad.xml": text}))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"route 66.txt": f"a {LINE}\n\nz {LINE}"}, "66.txt, line 3: .*'z'"),
        ({"z.txt": f"route 66 {LINE}"}, "z.txt: .*'z'"),
        ({"det_test_a.txt": "a 0.5 1 2"}, "line 1: .*'image score x y x2 y2'"),
        (
            {"det_test_cat.txt": "", "det_val_cat.txt": ""},
            "test_cat.txt .*val_cat.txt .*'cat'",
        ),
        ({"a.xml": ""}, "found .*txt.*a.xml"),
    ],
)
def test_bad_detections(truth, tmp_path, files, message):
    with refused(message):
        read_voc(truth, write(tmp_path / "found", files))


def test_xml_at_the_limit_of_nesting(tmp_path):
    text = annotation("<a>" * 99, "</a>" * 99, xml_object())
    assert labels_of(read_voc(write(tmp_path, {"a.xml": text}))[0]) == [["cat"]]


def test_wrong_paths(truth):
    with refused(r"\.xml.*truth"):
        read_voc(truth.parent)
    with pytest.raises(FileNotFoundError):
        read_voc(truth, truth / "missing")
    with refused("^truth .*list"):
        read_voc([])


def test_deep_nesting_is_harmless(tmp_path):
    text = annotation(xml_object(), "<a>" * 100_000, "</a>" * 100_000)
    assert labels_of(read_voc(write(tmp_path, {"a.xml": text}))[0]) == [["cat"]]
