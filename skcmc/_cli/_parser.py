"""The arguments. Their choices are spelled out here, so that help imports nothing."""

import argparse
import contextlib
import math
import re
import shlex
from argparse import Action, ArgumentError, ArgumentParser, ArgumentTypeError
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from skcmc import __version__
from skcmc._statistics._table import is_rate
from skcmc._utils._messages import Option

SCORE_FORMATS = (
    *("matrix", "long", "bob", "pyeer", "pairs", "npz", "mat"),
    *("matrix-transposed", "npz-transposed", "mat-transposed"),
)
BOX_FORMATS = ("coco", "voc", "yolo", "text", "table", "dota")

_EXAMPLES = """examples:
  skcmc cmc scores.csv --plot cmc.png
  skcmc detect instances_val.json results.json
  skcmc cmc --help"""
_CMC_EXAMPLES = """examples:
  skcmc cmc scores.csv
  skcmc cmc old.csv new.csv --error-bars --plot cmc.png
  skcmc cmc old.csv new.csv --report report.html
  skcmc cmc scores.csv --score-threshold 0.6 --fail-over far=0.001
  skcmc cmc market.mat --reid
  skcmc cmc features.mat --reid --metric cosine
  skcmc cmc scores.txt --trials key.txt --statistic eer --statistic min_dcf@0.01
  skcmc cmc pairs.csv --column genuine=decision --column distance=cosine
  skcmc cmc scores.txt --mates true_pairs.txt --statistic rank1 --json
  skcmc cmc genuine.txt --impostors impostor.txt --distance"""
_DETECT_EXAMPLES = """examples:
  skcmc detect instances_val.json results.json
  skcmc detect instances_val.json results.json --by-class --fail-under map=0.4
  skcmc detect data.yaml runs/detect/val/predictions.json
  skcmc detect instances_val.json old.json new.json --report report.html --images val
  skcmc detect truth.csv found.csv --column label=species
  skcmc detect Annotations old new --protocol voc07 --error-bars --plot pr.png
  skcmc detect labels/val predictions --names data.yaml --iou 0.75 --json"""

_SUMMARIES = {
    "cmc": "ranks, ROC and EER from scores",
    "detect": "average precision from boxes",
}
_BY_CONTENT = "(default: found from the content)"
_NO_CHECKS = "take the input as it is, even if it seems to be misread"
_BY_NAME = "by its name or its position from 0; repeat it for more"


class _Parser(ArgumentParser):
    """A parser whose errors cannot pass a file name's escape codes to the terminal."""

    def error(self, message: str) -> NoReturn:
        from skcmc._utils._printing import plain

        super().error(plain(message))


def parse(argv: Sequence[str]) -> argparse.Namespace:
    """Parse the arguments, or print help or a usage error and exit."""
    if argv and argv[0] in _SUMMARIES and "--" not in argv:
        # Only a parser without subcommands lets files follow options.
        parser = _command(argv[0], _Parser)
        return parser.parse_intermixed_args(argv[1:])
    parser = _Parser(
        prog="skcmc",
        description="Judge recognition and detection systems from their files.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"skcmc {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in _SUMMARIES.items():
        _command(name, partial(commands.add_parser, name, help=summary))
    return parser.parse_args(argv)


def percentage_gate_error(args: argparse.Namespace) -> str | None:
    """Return an error if --fail-under or --fail-over gives a rate as a percentage."""
    for name, limit in (*args.fail_under, *args.fail_over):
        if limit > 1 and is_rate(name):
            return (
                f"{name} is at most 1, but its limit is {limit:g}. Give a share, such "
                f"as {name}={limit / 100:g}, and not a percentage."
            )
    return None


def as_flag(option: Option) -> str:
    """Spell one of the library's options as it is typed here."""
    name, value = option
    if name == "score_type":
        return "--distance or --similarity" if value is ... else f"--{value}"
    if name == "columns":
        roles = value.items() if isinstance(value, dict) else ()
        flags = [f"--column {shlex.quote(f'{role}={to}')}" for role, to in roles]
        return " ".join(flags) or "--column"
    if name == "check_input":
        return "--no-check-input"
    flag = "--iou" if name == "iou_threshold" else "--" + name.replace("_", "-")
    if value is ... or value is True:
        return flag
    values = value if isinstance(value, tuple) else ["none" if value is None else value]
    return f"{flag} {shlex.quote(','.join(map(str, values)))}"


def _command(name: str, new_parser: Callable[..., Any]) -> ArgumentParser:
    inputs, examples, add_arguments = {
        "cmc": ("SCORES...", _CMC_EXAMPLES, _add_cmc),
        "detect": ("TRUTH DETECTIONS...", _DETECT_EXAMPLES, _add_detect),
    }[name]
    parser = new_parser(
        prog=f"skcmc {name}",
        usage=f"skcmc {name} {inputs} [options]",
        description=f"Compute {_SUMMARIES[name]}, for one model or several.",
        epilog=examples,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
        add_help=False,  # an argument outside a group makes argparse import shutil
    )
    parser.set_defaults(command=name)
    add_arguments(parser)
    return parser


def _add(group: Any, usage: str, text: str, **settings: Any) -> None:
    """Add a "--switch", an "--option VALUE" or a "file NAME". Choices take any case."""
    flag, _, value = usage.partition(" ")
    if "choices" in settings:
        settings["type"] = str.lower
    elif not value:
        settings.setdefault("action", "store_true")
    if value:
        settings["metavar"] = value
    group.add_argument(flag, help=text, **settings)


def _add_cmc(parser: ArgumentParser) -> None:
    add = partial(_add, parser.add_argument_group("reading"))
    add(
        "scores SCORES",
        "a file for each model: a matrix with ids, a long table, or one of bob's or "
        "pyeer's files, as text, .xlsx or Parquet; or an .npz or .mat file",
        nargs="+",
        type=Path,
    )
    formats = ", ".join(SCORE_FORMATS)
    add("--format F", f"{formats} {_BY_CONTENT}", choices=SCORE_FORMATS)
    for flag, content in (
        ("--mates", "a file with a probe and its true gallery entry on each line"),
        ("--impostors", "the impostor scores, if SCORES has the genuine ones"),
        ("--trials", "a key with two ids and a flag on each line, to join SCORES to"),
    ):
        text = f"{content}; give it once, or once for each model"
        add(f"{flag} FILE", text, action="append", type=Path)
    add(
        "--metric M",
        "how to compare the features in an .npz or .mat file: cosine, euclidean, "
        "inner_product or another metric of scikit-learn",
        type=str.lower,
    )
    add(
        "--column ROLE=NAME",
        "say which column is the probe, gallery, probe_sample, gallery_sample, score, "
        f"distance, genuine or impostor, {_BY_NAME}",
        dest="columns",
        action=_AddColumn,
    )

    rules = parser.add_argument_group("evaluating")
    direction = rules.add_mutually_exclusive_group()
    add = partial(_add, direction, dest="score_type", action="store_const")
    add("--distance", "low scores are good", const="distance")
    add(
        "--similarity",
        "high scores are good (default, unless the file says otherwise)",
        const="similarity",
    )
    add = partial(_add, rules)
    add(
        "--fusion",
        "how an identity's gallery scores become one (default: median for ranks, none "
        "for verification)",
        choices=("median", "mean", "best", "none"),
    )
    add(
        "--ties",
        "for equal scores (default: average)",
        choices=("average", "pessimistic", "optimistic", "first", "last"),
        default="average",
    )
    add(
        "--unmatched",
        "for probes without a mate (default: warn)",
        choices=("warn", "miss", "ignore", "raise"),
    )
    add(
        "--method",
        "how AP is summed: step (default), or trapezoid as in Market-1501's code",
        choices=("step", "trapezoid"),
        default="step",
    )
    add("--junk-label ID", "leave out gallery entries with this id")
    add(
        "--reid",
        "default to Market-1501's rules: --fusion none --unmatched ignore "
        "--junk-label -1, and distances unless the file says otherwise",
    )
    add("--leave-one-out", "all samples were compared with all: leave out the diagonal")
    add("--no-check-input", _NO_CHECKS, dest="check_input", action="store_false")

    add = _add_output(
        parser,
        "rank3, map, minp, eer, tar@0.001, dir@0.01",
        at_threshold="give far and frr, and an open set's fpir and fnir, at this score",
        images="the probes' images",
    )
    add(
        "--plot-kind",
        "what --plot draws: the report of CMC, ROC and precision (the default), the "
        "logarithmic ROC, the DET curve, or histograms of the scores",
        choices=("report", "roc", "det", "scores"),
        default="report",
    )
    add("--max-rank K", "the last rank to plot", type=_count)


def _add_detect(parser: ArgumentParser) -> None:
    add = partial(_add, parser.add_argument_group("reading"))
    add(
        "truth TRUTH",
        "COCO JSON; a YOLO project's data.yaml; a CSV file; a folder of VOC XML, YOLO "
        "or DOTA labels, or plain text; or a VOC split, such as "
        "ImageSets/Main/test.txt",
        type=Path,
    )
    add(
        "detections DETECTIONS",
        "for each model, COCO JSON, a CSV file, or a folder of one file per image or "
        "class",
        nargs="+",
        type=Path,
    )
    for side in "truth", "detection":
        add(f"--{side}-format", f"the {side} format {_BY_CONTENT}", choices=BOX_FORMATS)
    add("--split NAME", "for a data.yaml: val (default), test or train")
    add(
        "--first-class-id N",
        "for JSON results: the category_id of class 0, which Ultralytics writes as 1 "
        "(default for a data.yaml: the one that fits)",
        type=int,
    )
    add(
        "--column ROLE=NAME",
        "for a table: say which column is the image, label, score, iscrowd, difficult, "
        f"x1, y1, x2, y2, x, y, width or height, {_BY_NAME}",
        dest="columns",
        action=_AddColumn,
    )
    add("--names FILE", "class names: a list or data.yaml", type=Path)
    add(
        "--prediction-names FILE",
        "the same for detections that number the classes differently",
        type=Path,
    )
    add(
        "--image-sizes WxH|PATH",
        "for boxes in fractions: one size, such as 640x480, the folder of the images, "
        "or truth that states the sizes",
        type=_image_sizes,
    )
    add(
        "--score-column N",
        "for YOLO: the score's place, 1 after the class or -1 last (default)",
        type=int,
    )
    add(
        "--box-format B[,B]",
        "for plain text: xyxy_inclusive (default), xyxy, xywh, xywh_inclusive or "
        "cxcywh; for a table, the default is what its header says; two give the "
        "truth's and the detections'",
        type=lambda text: tuple(text.split(",")) if "," in text else text,
    )

    add = partial(_add, parser.add_argument_group("evaluating"))
    add(
        "--iou-type",
        "judge boxes, masks, keypoints or oriented boxes; repeat it for more (default: "
        "every kind that both sides hold)",
        action="append",
        choices=("bbox", "segm", "keypoints", "obb"),
    )
    add(
        "--sigmas S,S,...",
        "each keypoint's tolerance (default: a YOLO project's, or else COCO's)",
        type=lambda text: [_number(cell) for cell in text.split(",")],
    )
    add(
        "--protocol",
        "whose rules to follow (default: auto, which is coco for COCO and YOLO, lvis "
        "for LVIS, dota for DOTA, and else voc)",
        choices=("auto", "voc", "voc07", "coco", "lvis", "dota"),
        default="auto",
    )
    add(
        "--iou T",
        "the IoU threshold; repeat it to average over several",
        dest="iou_threshold",
        action="append",
        type=float,
    )
    add(
        "--interpolation",
        "how precision is interpolated (default: the protocol's)",
        choices=("all-point", "11-point", "101-point", "none"),
    )
    add(
        "--max-detections N",
        "the most detections per image and class (default: the protocol's)",
        type=_count,
    )
    add(
        "--ties",
        "for equal scores (default: order, as the reference tools)",
        choices=("order", "group"),
        default="order",
    )
    for flag, whose in ("--class-map", "detections'"), ("--truth-class-map", "truth's"):
        text = f"rename or merge one of the {whose} classes; repeat it for more"
        add(f"{flag} OLD=NEW", text, action="append", type=_renaming)
    add("--class-agnostic", "take all boxes as one class")
    add(
        "--groups REGEX",
        "resample clips or patients for the intervals: the first group of this "
        "pattern, found in each image's name, such as '(.*)_frame'",
        type=_pattern,
    )
    add("--no-check-input", _NO_CHECKS, dest="check_input", action="store_false")

    add = _add_output(
        parser,
        "map, map_50, mar_100, max_f1, lamr",
        at_threshold="give precision, recall, f1 and each class's counts at this score",
        images="the images",
    )
    add("--by-class", "give each statistic for each class")


def _add_output(
    parser: ArgumentParser, statistics: str, at_threshold: str, images: str
) -> "partial[None]":
    group = parser.add_argument_group("output")
    group.add_argument("-h", "--help", action="help", help="show this help and exit")
    add = partial(_add, group)
    text = f"a statistic to print, such as {statistics}; repeat it for more"
    add("--statistic NAME", text, action="append")
    text = "add 95%% intervals, and each model's paired difference from the first"
    add("--error-bars", text)
    add(
        "--score-threshold S",
        f"{at_threshold}; give it once, or once for each model",
        action="append",
        type=_number,
    )
    one_of = partial(_add, group.add_mutually_exclusive_group())
    one_of("--json", "print a JSON list, one object per model")
    one_of(
        "--table",
        "print only the table of statistics, for a paper or a spreadsheet",
        choices=("markdown", "latex", "csv"),
    )
    add("--report FILE", "write a report, as one .html file", type=Path)
    add("--images FOLDER", f"{images}, so that --report shows the worst", type=Path)
    add("--plot FILE", "save the curves: .png, .pdf, .svg", type=Path)
    for side in "under", "over":
        text = f"exit with 3 if a model's statistic is {side} this, or undefined"
        add(f"--fail-{side} NAME=VALUE", text, action="append", default=[], type=_gate)
    return add


class _AddColumn(Action):
    """Collects ``ROLE=NAME`` into the mapping that the readers take."""

    def __call__(self, parser: Any, args: Any, text: Any, flag: Any = None) -> None:
        role, _, name = map(str.strip, text.partition("="))
        columns = args.columns or {}
        if not role or not name:
            message = f"needs ROLE=NAME, such as score=cosine; got {text!r}"
            raise ArgumentError(self, message)
        if columns.get(role := role.lower(), name) != name:
            raise ArgumentError(self, f"{role!r} is given twice")
        args.columns = columns | {role: name}


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"needs a whole number of 1 or more; got {text!r}")
    return int(text)


def _number(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(number := float(text)):
            return number
    raise ArgumentTypeError(f"needs a number, such as 0.5; got {text!r}")


def _gate(text: str) -> tuple[str, float]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f"needs NAME=VALUE, such as map=0.5; got {text!r}")
    return name.strip(), _number(value)


def _renaming(text: str) -> tuple[str, str]:
    old, _, new = map(str.strip, text.partition("="))
    if not old or not new:
        raise ArgumentTypeError(
            f"needs OLD=NEW, such as airplane=aeroplane; got {text!r}"
        )
    return old, new


def _pattern(text: str) -> re.Pattern[str]:
    with contextlib.suppress(re.error):
        if (pattern := re.compile(text)).groups:
            return pattern
    raise ArgumentTypeError(
        f"needs a regular expression with a group, such as '(.*)_frame'; got {text!r}"
    )


def _image_sizes(text: str) -> tuple[int, int] | Path:
    found = re.fullmatch(r"(\d+)[xX,](\d+)", text)
    return (int(found[1]), int(found[2])) if found else Path(text)
