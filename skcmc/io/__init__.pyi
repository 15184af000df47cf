from ._box_files._read import (
    read_box_table as read_box_table,
    read_box_text as read_box_text,
    read_coco as read_coco,
    read_dota as read_dota,
    read_voc as read_voc,
    read_yolo as read_yolo,
)
from ._score_files._read import read_scores as read_scores
from ._score_files._table import ScoreTable as ScoreTable
from ._text import ReadError as ReadError
