"""What words mean: the names of columns and of saved arrays, and flags."""

import re
from functools import lru_cache
from typing import NamedTuple

from skcmc.io._cells import as_float, is_number
from skcmc.io._table import plain

SIDES, SAMPLES = ("probe", "gallery"), ("probe_sample", "gallery_sample")
SCORE_ROLES, FLAG_ROLES = ("score", "distance"), ("genuine", "impostor")


def _table(**groups: str) -> dict[str, str]:
    return {word: key for key, words in groups.items() for word in words.split()}


_SIDE_OF = _table(
    probe="probe prob prb query qry q p search real true actual",
    gallery="gallery gal gly g ref reference template enrolled enroll enrol "
    "enrollment enrolment claimed candidate train model",
)
# Of several columns on one side, the one with the highest priority is the identity.
_PRIORITIES = [
    "name file filename key path image img sample template index idx utt wav face",
    "bio y",
    "id",
    "subject identity label pid person class speaker spk user",
    "real true actual claimed",
]
_PRIORITY_OF = {w: p for p, words in enumerate(_PRIORITIES) for w in words.split()}
_CAMERA = {"cam", "camera", "camid", "cid"}
_RUN_TOGETHER = re.compile(r"([qg]|probe|query|gallery)(p?id|label|cam|camid)")
_SIDE_OF_TRIAL = _table(
    probe="test probe query segment segmentid",
    gallery="gallery ref reference enrol enroll enrolled enrolment enrollment model "
    "modelid template",
)
# What tells the two ids of a pair apart, as in "file_x" and "file_y".
_OF_A_PAIR = {*_SIDE_OF_TRIAL, *"012abxyij", "left", "right", "first", "second"}

_SCORE_TYPES = {
    "distance": re.compile(r"dist(ance|mat|matrix)?|dissimilarity|euclidean"),
    "similarity": re.compile(r"sim(ilarity|mat|matrix)?"),
    "auto": re.compile(r"score(mat|matrix)?|proba(bility)?|confidence|cos(ine)?|llr"),
}
_FEATURES = re.compile(
    r"([qg]|probe|query|gallery)?(f|x|fea|feat(ure)?|emb(ed(ding)?)?|vec(tor)?"
    r"|desc(riptor)?)"
)
_WHO = "(flag|label|pair|trial|id|identity|person|subject|speaker|user|class)?"
_OF_GENUINE = "(genuine|same|match|mated?|client|positive|target)"
_FLAG_NAMES = {
    "genuine": re.compile(
        f"(is)?{_OF_GENUINE}{_WHO}|label|(ground)?truth|(y)?true|y|gt|class|flag|key"
        "|targettype"
    ),
    "impostor": re.compile(
        f"(is)?(impost[eo]r|different|mismatch|negative|no[nt]?{_OF_GENUINE}){_WHO}"
    ),
}
_MODEL = {"model", "system", "method", "algorithm", "matcher", "network", "backbone"}
_MODEL |= {"checkpoint", "epoch", "experiment", "run"}
_REPETITION = {"sample", "image", "img", "attempt", "trial", "session", "frame", "fold"}
_ABOUT_A_SAMPLE = re.compile(
    r"(y|probe)?(cam(era)?(id)?|sample|image|session|fold|index|rank|correct"
    r"|pred(icted|iction)?(label|class|id)?)|unnamed\d+"
)

_YES_OR_NO = _table(yes="true t yes y wahr", no="false f no n falsch")
_KINDS = _table(
    yes="genuine match mated same target tgt bonafide",
    no="impostor imposter imp different nonmatch nonmated nontarget spoof",
)


class Ids(NamedTuple):
    """A name such as ``q_camids`` or ``Gallery ID``, parsed."""

    side: str | None
    is_camera: bool
    priority: int  # 0 for the names of samples


@lru_cache(maxsize=1024)
def words(name: str) -> tuple[str, ...]:
    """Split a name at case changes and punctuation, into lower-case singulars."""
    parts = re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+", name[:100])
    parts = [re.sub("ies$", "y", part.lower()) for part in parts]
    return tuple(re.sub("(?<=ss)es$|(?<=.[^s])s$", "", part) for part in parts)


def as_ids(name: str) -> Ids | None:
    """Parse the name of ids or cameras; None if it holds any other word."""
    parts = words(name)
    if match := _RUN_TOGETHER.fullmatch(" ".join(parts)):  # "probeid", "qcams"
        parts = match.groups()
    if name == "test_label":  # bob's name for the probe's file
        return Ids("probe", is_camera=False, priority=0)
    has_other_words = set(parts).difference(_SIDE_OF, _PRIORITY_OF, _CAMERA)
    if has_other_words or parts in ((), ("model",), ("true",), ("train",)):
        return None
    sided = [part for part in parts if part in _SIDE_OF]
    priority = max(_PRIORITY_OF.get(part, 1) for part in parts)
    if priority < 3 and any(_PRIORITY_OF.get(p) == 0 for p in parts if [p] != sided):
        priority = 0
    side = _SIDE_OF[sided[0]] if sided else None
    return Ids(side, not _CAMERA.isdisjoint(parts), priority)


def side_of(name: str) -> str | None:
    """Return "probe" or "gallery" if the name of ids says whose they are."""
    return ids.side if (ids := as_ids(name)) else None


def side_of_trial(name: str) -> str | None:
    """Return "gallery" for ``enroll_id`` and "probe" for ``test_id``."""
    return next((_SIDE_OF_TRIAL[w] for w in words(name) if w in _SIDE_OF_TRIAL), None)


def side_of_features(name: str) -> str | None:
    """Return "probe" for a name such as ``query_f`` or ``qf``."""
    parts = [m[1] if (m := _FEATURES.fullmatch(w)) else w for w in words(name)]
    return next((_SIDE_OF[part] for part in parts if part in _SIDE_OF), None)


def without_side(name: str) -> str | None:
    """Return "image" for ``image1`` or ``left_image``; None if it names no side."""
    stem = [word for word in words(name) if word not in _OF_A_PAIR]
    return " ".join(stem) if len(stem) < len(words(name)) else None


def score_type(name: str) -> str | None:
    """Return "distance", "similarity" or "auto" for a name of scores, else None."""
    for kind, pattern in _SCORE_TYPES.items():
        if any(map(pattern.fullmatch, words(name))):
            return kind
    return None


def is_score(name: str) -> bool:
    """Tell the score of a pair from, say, ``probe_quality_score``."""
    parts = words(name)
    is_of_one_side = ("probe" in parts or "query" in parts) != ("gallery" in parts)
    is_melted = parts in (("value",), ("freq",))  # as pandas and R call it
    return is_melted or bool(score_type(name) and not is_of_one_side)


def flag_role(name: str) -> str | None:
    """Return "genuine" for a name such as ``is_match``, "impostor" for its negation."""
    joined = "".join(words(name))
    return next((r for r, p in _FLAG_NAMES.items() if p.fullmatch(joined)), None)


def is_column_name(cell: str) -> bool:
    """Tell a usual name of a column from a title's word, or an id such as ``s7``."""
    if len(cell) < 2:
        return False
    is_of_ids = as_ids(cell) or cell.startswith("level_")
    is_of_trial = side_of_trial(cell) and not any(map(str.isdigit, cell))
    return bool(is_of_ids or is_of_trial or is_score(cell) or flag_role(cell))


def is_features(name: str) -> bool:
    """Tell a name such as ``query_f``, ``gf`` or ``probeEmbeddings``."""
    return not score_type(name) and any(map(_FEATURES.fullmatch, words(name)))


def is_model(name: str) -> bool:
    """Tell whether a column may say which system gave the score."""
    return not _MODEL.isdisjoint(words(name))


def is_repetition(name: str) -> bool:
    """Tell whether a column may count the times that one system was tried."""
    return not _REPETITION.isdisjoint(words(name)) and not is_model(name)


def describes_a_sample(name: str) -> bool:
    """Tell a name such as ``camera`` or ``y_pred``, which hardly is an identity."""
    return bool(_ABOUT_A_SAMPLE.fullmatch(plain(name)))


def is_row_number(name: str) -> bool:
    """Tell whether a column is named as pandas and R name their row numbers."""
    return plain(name) in ("", "unnamed0", "index")


def as_flag(cell: str, is_negated: bool = False) -> bool | None:
    """Tell whether a cell marks a genuine pair. Return None if it is no flag."""
    if names_its_kind(cell):
        return _KINDS[plain(cell)] == "yes"
    if is_number(cell):
        answer = {1.0: "yes", 0.0: "no", -1.0: "no"}.get(as_float(cell))
    else:
        answer = _YES_OR_NO.get(cell.lower())
    return None if answer is None else (answer == "yes") != is_negated


def is_flag(cell: str) -> bool:
    """Tell whether a cell may say if a pair is genuine."""
    return as_flag(cell) is not None


def names_its_kind(cell: str) -> bool:
    """Tell a flag such as "nontarget", which means one thing under any header."""
    return plain(cell) in _KINDS


def are_alike(one: str, other: str) -> bool:
    """Tell equal cells, or two flags of one style, such as "true" and "false"."""
    styles = (_KINDS, _YES_OR_NO)
    return one == other or any({plain(one), plain(other)} <= s.keys() for s in styles)
