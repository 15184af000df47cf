"""Which column of a table of boxes has which role."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from skcmc._utils._messages import option
from skcmc.io._header import Vocabulary
from skcmc.io._table import Table, check_roles, plain
from skcmc.io._text import ReadError

FLAGS = dict.fromkeys(["0", "0.0", "false", "no", "unspecified", ""], False)
FLAGS |= dict.fromkeys(["1", "1.0", "true", "yes"], True)
BOX_ROLES = {
    "score": "score|conf|confidence|prob|probability",
    "x": "x|x[01]|xmin|minx|xtl|left",
    "y": "y|y[01]|ymin|miny|ytl|top",
    "x2": "x2|xmax|maxx|xbr|right",
    "y2": "y2|ymax|maxy|ybr|bottom",
    "cx": "cx|xc|xcent(er|re)|cent(er|re)x",
    "cy": "cy|yc|ycent(er|re)|cent(er|re)y",
    "w": "w|width",
    "h": "h|height",
}
_SPELLINGS = {role: f"(b?box)?({names})" for role, names in BOX_ROLES.items()} | {
    "image": "(image|img)(file)?(name|path)?|file(name|path)?|path",
    "image_id": "(image|img|frame)id|frame",
    "label": "(label|class|category)(name)?",
    "label_id": "(label|class|category)id|cls",
    "name": "name",
    "iscrowd": "iscrowd|isgroupof",
    "difficult": "(is)?difficult",
    "image_w": "(image|img)(w|width)",
    "image_h": "(image|img)(h|height)",
}
_STAND_INS = {"image": ["image_id"], "label": ["name", "label_id"]}
# The role for each of the caller's words, and the reverse.
_GIVEN = {name: name for name in ("image", "label", "score", "iscrowd", "difficult")}
_GIVEN |= {"x1": "x", "y1": "y", "x2": "x2", "y2": "y2"}
_GIVEN |= {"x": "x", "y": "y", "width": "w", "height": "h"}
_WORDS = {role: word for word, role in _GIVEN.items()} | {"cx": "x", "cy": "y"}


@lru_cache(1024)
def _role_of(name: str) -> str:
    word = plain(name)
    return next((r for r, names in _SPELLINGS.items() if re.fullmatch(names, word)), "")


VOCABULARY = Vocabulary(is_name=lambda name: bool(_role_of(name)))


def roles_of(header: Sequence[str]) -> list[str]:
    """Return the role that each name usually has, or ""."""
    roles = list(map(_role_of, header))
    if "x2" not in roles and {"x0", "x1"} <= {plain(name)[-2:] for name in header}:
        for column, name in enumerate(header):
            if roles[column] in ("x", "y") and "1" in name:
                roles[column] += "2"
    return roles


class Columns:
    """The ``columns`` option. A table that lacks a given name goes by its header."""

    def __init__(self, given: Any) -> None:
        self._given = check_roles(given, list(_GIVEN), [("x1", "x"), ("y1", "y")])
        self._errors: dict[str, ReadError | None] = {}

    def locate(self, table: Table, *, has_scores: bool) -> tuple[dict[str, int], str]:
        """Return the column of each role, and the layout that their names imply.

        The roles "x", "y", "x2" and "y2" are the four numbers of that layout.
        """
        others = ["score"] if has_scores else ["iscrowd", "difficult"]
        given = self._find_given(table, others)
        found = _candidates(table, given)
        if "x2" in given or ("w" not in given and ("x2" in found or "w" not in found)):
            layout, box = "xyxy", ["x", "y", "x2", "y2"]
            for side in "wh":  # as TensorFlow has them
                found.setdefault(f"image_{side}", found.get(side, []))
        elif "cx" in found and "x" not in found:
            layout, box = "cxcywh", ["cx", "cy", "w", "h"]
        else:
            layout, box = "xywh", ["x", "y", "w", "h"]
        needed = ["image", *box, *["score"] * has_scores]
        # An unknown column may be the class, so only a table without any has just one.
        unknown = (table.header[c] or not table.has_header for c in found.get("", []))
        if found["label"] or any(unknown):
            needed.append("label")
        located = {}
        for role in dict.fromkeys([*needed, *others]):
            word = _WORDS[role] + "1" * (layout == "xyxy" and role in ("x", "y"))
            if columns := found.get(role):
                located[role] = table.only(columns, word, self._given)
            elif role in needed:
                raise self._errors.get(word) or _lacking(table, word)
        for role in ("image_w", "image_h"):
            if len(found.get(role, [])) == 1:
                located[role] = found[role][0]
        numbers = [located.pop(role) for role in box]
        return located | dict(zip(("x", "y", "x2", "y2"), numbers, strict=True)), layout

    def check_all_found(self) -> None:
        """Refuse a name that none of the tables has."""
        for error in filter(None, self._errors.values()):
            raise error

    def _find_given(self, table: Table, others: list[str]) -> dict[str, int]:
        present = {}
        for word, name in self._given.items():
            if word in ("score", "iscrowd", "difficult") and word not in others:
                continue
            if table.find(name) is None:
                self._errors.setdefault(word, table.lacks(word, name))
            else:
                present[word], self._errors[word] = name, None
        return {_GIVEN[word]: column for word, column in table.locate(present).items()}


def _candidates(table: Table, given: dict[str, int]) -> dict[str, list[int]]:
    """Return the columns that may have each role, the likeliest first."""
    roles = roles_of(table.header)
    found: dict[str, list[int]] = {}
    for column in table.columns:
        if column not in given.values():
            found.setdefault(roles[column], []).append(column)
    for side in found.keys() & {"w", "h"}:  # beside "w", "width" is often the image's
        found[side].sort(key=lambda c: plain(table.header[c]) in ("width", "height"))
    for role, stand_ins in _STAND_INS.items():
        found[role] = next(filter(None, map(found.get, [role, *stand_ins])), [])
    return found | {role: [column] for role, column in given.items()}


def _lacking(table: Table, word: str) -> ReadError:
    return table.error(
        "expected a row for each box, with its image, class and four numbers, but "
        f"found no {word!r} column. Add one, or name it: "
        + option("columns", {word: "NAME" if table.has_header else 0})
        + "."
        + " The ground truth goes first, and detections second." * (word == "score")
    )
