"""Read the files that other tools write."""

from skcmc.io._boxes._box_text import read_box_text
from skcmc.io._boxes._coco import read_coco
from skcmc.io._boxes._voc import read_voc
from skcmc.io._boxes._yolo import read_yolo
from skcmc.io._scores import ScoreTable, read_scores
from skcmc.io._text import ReadError

__all__ = [
    "ReadError",
    "ScoreTable",
    "read_box_text",
    "read_coco",
    "read_scores",
    "read_voc",
    "read_yolo",
]
