"""The HTML report, from Python and from the command, and in a browser."""

import base64
import io
import json
import pickle
import re
import shutil
import warnings
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

import skcmc
from examples.training_run import write_run
from skcmc._cli import main
from tests.detection.scenes import quiet, random_scenes

HOSTILE = '<script>alert("x")</script> {{ 7 * 7 }} $a_b$ 模型'
Y, LABELS = np.arange(240) % 40, np.arange(30)


class Page(HTMLParser):
    """The tags, the pictures, and by heading the text and the rows of tables."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text, self.rows = set(), [], {}, {}
        self.heading = self.tag = ""
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.tag = tag
        self.sources += [value for key, value in attrs if key in ("src", "href")]
        if tag == "tr":
            self.rows.setdefault(self.heading, []).append([])

    def handle_endtag(self, tag):
        self.tag = ""

    def handle_data(self, data):
        self.heading = data if self.tag == "h2" else self.heading
        self.text[self.heading] = self.text.get(self.heading, "") + data
        if self.tag in ("th", "span", "small"):
            self.rows[self.heading][-1].append(data)

    def row(self, heading, name, index=0):
        return [row[1:] for row in self.rows[heading] if row[:1] == [name]][index]


def recogniser(seed, gap):
    scores = np.random.default_rng(seed).normal(gap * (Y[:, None] == LABELS))
    ranks = skcmc.evaluate_identification(Y, scores, labels=LABELS, unmatched="miss")
    return ranks, skcmc.evaluate_verification(Y, scores, labels=LABELS)


def picture(position):
    return Image.new("L", (90, 60), position % 256)


def test_the_numbers_of_a_recognition_report(tmp_path):
    old, new = recogniser(0, 2.5), recogniser(0, 3)
    skcmc.write_report({"old": old, "new": new}, tmp_path / "r.html", images=picture)
    page = Page(tmp_path / "r.html")
    low, high = new[1].confidence_interval("eer")
    assert page.row("Results", "eer")[2:] == [
        f"{new[1].eer:.4f}",
        f"[{low:.4f}, {high:.4f}]",
    ]
    gain = skcmc.compare(new[0], old[0], "rank1")
    assert page.row("Results", "rank1", 1)[:3] == [f"{end:+.4f}" for end in gain[:3]]
    threshold = float(page.row("A threshold to ship", "threshold")[0])
    assert threshold == old[1].threshold_at_far(0.01)
    frr = old[1].at_threshold(threshold).frr
    assert page.row("A threshold to ship", "frr")[0] == f"{frr:.4f}"
    rank1 = {g: r.rank_k(1) for g, r in old[0].by_group(Y).items() if g < 30}
    identity, n_probes, rate, *_ = page.rows["Hardest identities"][1]
    assert rank1[int(identity)] == min(rank1.values())
    assert (n_probes, rate) == ("6", f"{min(rank1.values()):.4f}")
    assert page.row("Kinds of error", "not enrolled") == ["0.2500"] * 2
    worst_rank = old[0].probe_ranks[Y < 30].max()
    assert f"mate at {worst_rank:g}," in page.text["Worst probes"]
    assert "Open set" in page.text["Curves"]
    assert "ties='average'" in page.text["Settings"]
    assert not plt.get_fignums()


@quiet
def test_the_numbers_of_a_detection_report(tmp_path):
    result = skcmc.evaluate_detections(*random_scenes(0, n_images=30), protocol="coco")
    skcmc.write_report({"m": result}, tmp_path / "r.html", score_threshold=0.5)
    page = Page(tmp_path / "r.html")
    low, high = result.confidence_interval("map", n_resamples=200, random_state=0)
    value = result.mean_average_precision
    assert page.row("Results", "map") == [f"{value:.4f}", f"[{low:.4f}, {high:.4f}]"]
    recall = result.summary("recall", score_threshold=0.5)["recall"]
    assert page.row("A threshold to ship", "recall")[0] == f"{recall:.4f}"
    listed = [row[2] for row in page.rows["Classes"][1:]]
    assert listed == [
        f"{ap:.4f}" for ap in np.sort(result.average_precision) if ap >= 0
    ]
    assert "Worst images" not in page.text


@quiet
def test_names_stay_text_and_nothing_is_fetched(tmp_path):
    item = {"boxes": [[0, 0, 9, 9]], "labels": [HOSTILE], "file_name": HOSTILE}
    result = skcmc.evaluate_detections([item], [item | {"scores": [1]}])
    skcmc.write_report(
        {HOSTILE: result, "b\x1b": result}, tmp_path / "r.html", images=picture
    )
    page = Page(tmp_path / "r.html")
    assert not page.tags & {"script", "link", "iframe"}
    assert all(source.startswith(("data:image/", "#")) for source in page.sources)
    assert page.rows["Classes"] == [
        ["class", "objects", HOSTILE, "b\\x1b"],
        [HOSTILE, "1", "1.0000", "1.0000"],
    ]


def test_the_warnings_of_the_evaluation_survive_a_filter_and_a_pickle(tmp_path):
    with warnings.catch_warnings(action="ignore"):
        result = skcmc.evaluate_identification([1, 3], np.eye(2), labels=[1, 2])
    skcmc.write_report({"m": pickle.loads(pickle.dumps(result))}, tmp_path / "r.html")
    assert "1 of 2 probes have no mate" in Page(tmp_path / "r.html").text["Warnings"]


@quiet
@pytest.mark.parametrize(
    "results",
    [
        lambda: skcmc.evaluate_identification(range(3), np.eye(3)),
        lambda: skcmc.evaluate_verification(range(3), np.eye(3)),
        lambda: skcmc.evaluate_verification([0, 1], [1, 1]),
        lambda: skcmc.evaluate_reid(np.eye(3, dtype=bool), np.ones((3, 3))),
        lambda: [recogniser(seed, 2) for seed in range(3)],
        lambda: skcmc.evaluate_detections(
            [{"boxes": [[0, 0, 9, 9]], "labels": [1]}],
            [{"boxes": [], "labels": [], "scores": []}],
        ),
    ],
)
def test_small_perfect_and_useless_models_get_a_report(results, tmp_path):
    skcmc.write_report({"a": results(), "b": results()}, tmp_path / "r.html")
    assert "b minus a" in Page(tmp_path / "r.html").text["Results"]


def test_whom_a_probe_was_taken_for_is_always_on_the_right(tmp_path):
    scores = [[0, 1, 0], [0, 1, 0], [0, 0, 1]]
    result = skcmc.evaluate_identification([0, 1, 2], scores, check_input=False)
    images = [picture(50), picture(100), picture(150)]
    skcmc.write_report({"m": result}, tmp_path / "r.html", images=images)
    data = Page(tmp_path / "r.html").sources[-1].partition(",")[2]
    strip = Image.open(io.BytesIO(base64.b64decode(data))).convert("L")
    levels = [strip.getpixel((strip.width * x // 6, 100)) for x in (1, 3, 5)]
    assert levels == pytest.approx([50, 255, 100], abs=2)


def test_a_group_of_probes_takes_its_own_images(tmp_path):
    groups, path = recogniser(0, 2.5)[0].by_group(Y % 2), tmp_path / "r.html"
    with pytest.raises(ValueError, match="odd is a group"):
        skcmc.write_report({"odd": groups[1]}, path, images=picture)
    images = list(map(picture, np.flatnonzero(Y % 2).tolist()))
    skcmc.write_report({"odd": groups[1]}, path, images=images)
    assert "Worst probes" in Page(path).text


@quiet
def test_a_group_without_pairs_is_named(tmp_path):
    groups = recogniser(0, 2.5)[1].by_group(np.where(Y < 30, "known", "strangers"))
    with pytest.raises(ValueError, match="strangers lacks genuine or impostor pairs"):
        skcmc.write_report(groups, tmp_path / "r.html")


def test_a_failed_run_leaves_the_report_as_it_was(tmp_path):
    (path := tmp_path / "r.html").write_text("old")
    with pytest.raises(ValueError, match=r"gone\.png"):
        skcmc.write_report({"m": recogniser(0, 2)}, path, images=["gone.png"] * len(Y))
    with pytest.raises(ValueError, match="no folder"):
        skcmc.write_report({"m": recogniser(0, 2)}, tmp_path / "a" / "r.html")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_run(folder, n_images=30)
    return [str(folder / "data.yaml"), str(folder / "runs/detect/val/predictions.json")]


@pytest.fixture
def score_file(tmp_path):
    scores = np.random.default_rng(0).normal(2.5 * (Y[:, None] == LABELS))
    np.savez(tmp_path / "m.npz", y_true=Y, y_score=scores, labels=LABELS)
    return str(tmp_path / "m.npz")


def test_the_command_reports_on_a_project_with_its_images(project, tmp_path, capsys):
    assert main(["detect", *project]) == 0
    printed = capsys.readouterr().out
    assert main(["detect", *project, "--report", str(tmp_path / "r.html")]) == 0
    assert capsys.readouterr().out == printed
    page = Page(tmp_path / "r.html")
    assert re.search(rf"map +{page.row('Results', 'map')[0]}\n", printed)
    assert page.text["Worst images"].count(".jpg") == 6


def test_the_command_reports_on_scores(score_file, tmp_path, capsys):
    (folder := tmp_path / "probes").mkdir()
    for position in range(len(Y)):
        picture(position).save(folder / f"{position:03}.png")
    flags = ["--report", str(tmp_path / "r.html"), "--images", str(folder)]
    assert main(["cmc", score_file, *flags]) == 0
    page = Page(tmp_path / "r.html")
    low, high = recogniser(0, 2.5)[0].confidence_interval("rank1")
    assert page.row("Results", "rank1")[1] == f"[{low:.4f}, {high:.4f}]"
    assert "--unmatched" in page.text["Warnings"]
    assert "Worst probes" in page.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--report", "m.npz"], r"\.html"),
        (["--images", "."], "--report"),
        (["--fail-over", "far=0.1"], "Pass --score-threshold"),
        (["--score-threshold", "1", "--score-threshold", "2"], "2 values for 1"),
    ],
)
def test_bad_flags(flags, message, score_file, capsys):
    assert main(["cmc", score_file, *flags]) == 1
    assert re.search(message, capsys.readouterr().err)


@pytest.mark.parametrize("language", ["markdown", "latex", "csv"])
def test_the_commands_tables_are_those_of_summarize(language, project, capsys):
    flags = ["--statistic", "map", "--statistic", "recall", "--score-threshold", "0.5"]
    assert main(["detect", *project, *flags, "--error-bars", "--table", language]) == 0
    result = skcmc.evaluate_detections(*skcmc.io.read_yolo(*project))
    table = skcmc.summarize(
        {"predictions": result}, ["map", "recall"], score_threshold=0.5, intervals=True
    )
    assert capsys.readouterr().out.strip() == getattr(table, f"to_{language}")().strip()


def test_gates_at_a_threshold(project, score_file, capsys):
    ranks, pairs = recogniser(0, 2.5)
    command = ["cmc", score_file, "--score-threshold", "2", "--json"]
    far = pairs.at_threshold(2).far
    assert main([*command, "--fail-over", f"far={far * 0.99}"]) == 3
    (printed,) = json.loads(capsys.readouterr().out)
    assert printed["far"] == far
    assert printed["fnir"] == ranks.summary("fnir", score_threshold=2)["fnir"]
    assert printed["settings"]["score_threshold"] == 2
    assert main([*command, "--fail-over", f"far={far}"]) == 0
    gate = ["detect", *project, "--fail-under", "recall=0.7", "--score-threshold"]
    assert (main([*gate, "0.1"]), main([*gate, "0.9"])) == (0, 3)


@quiet
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_eighty_classes_and_three_models_fit_a_phone(tmp_path):
    sync_api = pytest.importorskip("playwright.sync_api")
    rng, boxes = (
        np.random.default_rng(0),
        np.arange(8)[:, None] * 10 + np.array([0, 0, 9, 9]),
    )
    names = np.array([f"a class with a long name {n}" for n in range(80)])
    y_true = [{"boxes": boxes, "labels": rng.choice(names, 8)} for _ in range(100)]
    results = {
        name: skcmc.evaluate_detections(
            y_true,
            [
                item | {"boxes": rng.normal(boxes, error), "scores": rng.random(8)}
                for item in y_true
            ],
            protocol="coco",
        )
        for name, error in (
            ("runs/detect/" + "train_" * 12, 1),
            ("b", 1.2),
            (HOSTILE, 1.4),
        )
    }
    skcmc.write_report(results, path := tmp_path / "r.html", images=picture)
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page, events = browser.new_page(offline=True), []
        for event in ("console", "dialog", "pageerror", "requestfailed"):
            page.on(event, lambda what: events.append(what))
        page.goto(path.as_uri())
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 700})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate("[...document.images].every(i => i.naturalWidth > 0)")
        assert page.get_by_role("rowheader", name="a class with").count() == 80
        assert not events
