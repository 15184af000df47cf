"""What words mean: the names of columns and of saved arrays, and flags."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from skcmc.io._numbers import is_number, parse_numbers
from skcmc.io._text import SUMMARY

_SIDES = {
    "probe": "probe prob prb query qry q p search real true actual",
    "gallery": "gallery gal gly g ref reference template enrolled enroll enrol "
    "enrollment enrolment claimed candidate train model",
}
# Of several columns on one side, the one with the highest priority is the identity.
_PRIORITIES = {
    4: "real true actual claimed",
    3: "subject identity label pid person class speaker user",
    2: "id",
    1: "bio y",
    0: "name file filename key path image img sample template index idx",
}
_CAMERA = {"cam", "camera", "camid", "cid"}
_DISTANCE = re.compile(r"dist(ance|mat|matrix)?|dissimilarity|euclidean")
_SIMILARITY = re.compile(r"sim(ilarity|mat|matrix)?")
_SCORE = re.compile(r"score(mat|matrix)?|probability|proba|confidence|cos(ine)?")
_FLAG = {"genuine", "match", "mate", "mated", "same", "issame", "label", "target"}
_FLAG |= {"truth", "true", "y", "gt", "class"}
_OF_GENUINE = {"genuine", "same", "mate", "mated", "client", "positive", "target"}
_OF_IMPOSTORS = {"impostor", "imposter", "different", "mismatch", "negative"}
_OF_IMPOSTORS |= {"nontarget", "nonmatch", "nonmate", "nonmated", "isimpostor"}
_NEGATION = {"not", "non", "no"}
_BESIDE_A_FLAG = {"is", "flag", "label", "pair", "trial", "id", "identity", "person"}
_BESIDE_A_FLAG |= {"subject", "speaker", "user", "class", "match"}
_MODEL = {"model", "system", "method", "algorithm", "matcher", "network", "backbone"}
_MODEL |= {"checkpoint", "epoch", "experiment", "run"}
_REPETITION = {"sample", "image", "img", "attempt", "trial", "session", "frame", "fold"}
_SIDE_OF = {word: side for side, text in _SIDES.items() for word in text.split()}
_PRIORITY_OF = {
    word: priority for priority, text in _PRIORITIES.items() for word in text.split()
}
_RUN_TOGETHER = re.compile(r"([qg]|probe|query|gallery)(p?id|label|cam|camid)")
_LONGEST_NAME = 100
_PLAIN_VALUES = {("value",), ("freq",)}  # what melting a matrix calls them
_TRIAL_SIDES = {
    "probe": "test probe query segment segmentid",
    "gallery": "gallery ref reference enrol enroll enrolled enrolment enrollment "
    "model modelid template",
}
_OF_A_TRIAL = {w: side for side, text in _TRIAL_SIDES.items() for w in text.split()}
# What tells the two ids of a pair apart, as in "file_x" and "file_y".
_OF_A_PAIR = {*_OF_A_TRIAL, *"012abxyij", "left", "right", "first", "second"}
_OF_IDS = {"utt", "utterance", "wav", "audio", "face", "photo", "item", "spk"}
_FEATURES = re.compile(
    r"([qg]|probe|query|gallery)?(f|x|fea|feat(ure)?|emb(ed(ding)?)?|vec(tor)?"
    r"|desc(riptor)?)"
)
_ABOUT_THE_PROBE = re.compile(
    r"(y_|probe_)?(cam(era)?(_?id)?|sample|session|fold|index|rank|correct"
    r"|pred(icted|iction)?(_label|_class|_id)?)|unnamed: \d+",
    re.I,
)
_YES_OR_NO = dict.fromkeys(["true", "t", "yes", "y", "wahr"], True)
_YES_OR_NO |= dict.fromkeys(["false", "f", "no", "n", "falsch"], False)
_KINDS = dict.fromkeys(["genuine", "match", "mated", "same", "target", "tgt"], True)
_KINDS |= dict.fromkeys(["impostor", "imposter", "imp", "different"], False)
_KINDS |= dict.fromkeys(["nonmatch", "nonmated", "nontarget"], False)


class Role(NamedTuple):
    """A name such as ``q_camids`` or ``Gallery ID``, understood."""

    side: str | None
    is_camera: bool
    priority: int


@lru_cache(maxsize=1024)
def words(name: str) -> tuple[str, ...]:
    """Split a name at case changes and punctuation, into lower-case singulars."""
    parts = re.findall(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+", name[:_LONGEST_NAME])
    return tuple(map(_singular, map(str.lower, parts)))


def _singular(word: str) -> str:
    return re.sub("(?<=ss)es$|(?<=.[^s])s$", "", re.sub("ies$", "y", word))


def role(name: str) -> Role | None:
    """Understand the name of ids or cameras; None if it holds any other word."""
    parts = list(words(name))
    if match := _RUN_TOGETHER.fullmatch(" ".join(parts)):  # "probeid", "qcams"
        parts = list(match.groups())
    if name == "test_label":  # bob's name for the probe's file
        return Role("probe", is_camera=False, priority=0)
    has_other_words = set(parts).difference(_SIDE_OF, _PRIORITY_OF, _CAMERA)
    if has_other_words or parts in ([], ["model"], ["true"], ["train"]):
        return None
    sided = [part for part in parts if part in _SIDE_OF]
    priority = max(_PRIORITY_OF.get(part, 1) for part in parts)
    if priority < 3 and any(_PRIORITY_OF.get(p) == 0 for p in parts if [p] != sided):
        priority = 0
    side = _SIDE_OF[sided[0]] if sided else None
    return Role(side, not _CAMERA.isdisjoint(parts), priority)


def spelled_role(name: str) -> Role | None:
    """Understand a cell that may also be an id, as a single letter often is."""
    return role(name) if len(name) > 1 else None


def priorities(names: Iterable[str], side: str) -> dict[str, int]:
    """Pick out the names of one side. That of the identities ranks highest."""
    roles = {name: role(name) for name in names}
    return {name: r.priority for name, r in roles.items() if r and r.side == side}


def is_camera(name: str) -> bool:
    """Tell a name such as ``q_camids`` or ``testCAM``."""
    found = role(name)
    return found.is_camera if found else any(w.startswith("cam") for w in words(name))


def side_of(name: str) -> str | None:
    """Return "probe" or "gallery" if such a name says whose ids they are."""
    return found.side if (found := role(name)) else None


def score_type(name: str) -> str | None:
    """Return "distance", "similarity" or "auto" for a name of scores, else None."""
    kinds = {"distance": _DISTANCE, "similarity": _SIMILARITY, "auto": _SCORE}
    for kind, pattern in kinds.items():
        if any(map(pattern.fullmatch, words(name))):
            return kind
    return None


def is_score(name: str) -> bool:
    """Tell whether a column is named as the score of a pair."""
    parts = words(name)
    is_of_one_side = ("probe" in parts or "query" in parts) != ("gallery" in parts)
    return parts in _PLAIN_VALUES or bool(score_type(name) and not is_of_one_side)


def is_flag(name: str) -> bool:
    """Tell whether a name, such as ``is_match``, may say which pairs are genuine."""
    parts = set(words(name))
    return bool(parts & _FLAG) and parts <= _FLAG | {"is", "ground", "person"}


def marks_impostors(name: str) -> bool | None:
    """Read a name such as ``is_impostor`` or ``same_speaker``; None for any other."""
    parts = set(words(name))
    if not parts <= _OF_GENUINE | _OF_IMPOSTORS | _NEGATION | _BESIDE_A_FLAG:
        return None
    is_negated = bool(parts & _NEGATION)
    if parts & _OF_IMPOSTORS:
        return not is_negated
    is_flag = parts & _OF_GENUINE or (is_negated and "match" in parts)
    names_ids = "id" in parts and "same" not in parts
    return is_negated if is_flag and not names_ids else None


def names_flags(name: str) -> bool:
    """Tell whether a name may be that of flags, of either meaning."""
    return is_flag(name) or marks_impostors(name) is not None


def explains_flags(name: str) -> bool:
    """Tell whether 1 and 0 have their usual or their stated meaning under a name."""
    return names_flags(name) or name.lower() in ("", "flag", "key", "targettype")


def are_stacked(names: list[str]) -> bool:
    """Tell the header of a stacked data frame, whose scores pandas calls "0"."""
    sides = {side_of(name) for name in names[:2] if len(name) > 1}
    are_levels = names[:2] in (["", ""], ["level_0", "level_1"])
    return names[2:] == ["0"] and (are_levels or sides == set(_SIDES))


def count_columns(names: list[str]) -> bool:
    """Tell the names 0, 1, 2 and so on, which pandas gives columns that have none."""
    return names == list(map(str, range(len(names))))


def is_model(name: str) -> bool:
    """Tell whether a column may say which system gave the score."""
    return not _MODEL.isdisjoint(words(name))


def is_repetition(name: str) -> bool:
    """Tell whether a column may count the times that one system was tried."""
    return not _REPETITION.isdisjoint(words(name)) and not is_model(name)


def is_sample(name: str) -> bool:
    """Tell whether a name, such as ``image_no``, is that of a column of samples."""
    found = spelled_role(name)
    is_named = is_repetition(name) or bool(found and not found.priority)
    return is_named and not has_digit(name)


def describes_a_sample(name: str) -> bool:
    """Tell a name such as ``camera`` or ``y_pred``, which hardly is an identity."""
    return bool(_ABOUT_THE_PROBE.fullmatch(name))


def is_summary(name: str) -> bool:
    """Tell a word such as "Total:" or "mean"."""
    return bool(SUMMARY.fullmatch(name.rstrip(":=. ")))


def without_side(name: str) -> str | None:
    """Return "image" for ``image1`` or ``left_image``; None if it names no side."""
    parts = words(name)
    stem = [part for part in parts if part not in _OF_A_PAIR]
    return " ".join(stem) if len(stem) < len(parts) else None


def id_priority(stem: str) -> int | None:
    """Rank what `without_side` leaves, identities highest; None if it names no ids."""
    if found := role(stem):
        is_label = stem in ("label", "class")  # may be a trait, or a system's guess
        return None if found.is_camera else 1 if is_label else found.priority
    parts = set(words(stem))
    if parts <= _OF_IDS | _PRIORITY_OF.keys():
        return 3 if "spk" in parts else 0
    return None


def side_of_trial(name: str) -> str | None:
    """Return "gallery" for ``enroll_id`` and "probe" for ``test_id``."""
    return next((_OF_A_TRIAL[p] for p in words(name) if p in _OF_A_TRIAL), None)


def has_digit(name: str) -> bool:
    """Tell an id such as ``enroll_007`` from a word."""
    return any(map(str.isdigit, name))


def is_features(name: str) -> bool:
    """Tell a name such as ``query_f``, ``gf`` or ``probeEmbeddings``."""
    return not score_type(name) and any(map(_FEATURES.fullmatch, words(name)))


def side_of_features(name: str) -> str | None:
    """Return "probe" or "gallery" if such a name says whose they are."""
    parts = [m[1] if (m := _FEATURES.fullmatch(p)) else p for p in words(name)]
    return next((_SIDE_OF[part] for part in parts if part in _SIDE_OF), None)


def is_row_number(name: str) -> bool:
    """Tell whether a column is named as pandas and R name their row numbers."""
    return words(name) in ((), ("unnamed", "0"), ("index",)) and not name.isdigit()


def as_flag(cell: str, *, is_negated: bool = False) -> bool | None:
    """Tell whether a cell marks a genuine pair. Return None if it is no flag."""
    if is_number(cell):
        flag = {1.0: True, 0.0: False, -1.0: False}.get(parse_numbers([cell])[0])
    else:
        flag = _YES_OR_NO.get(_word(cell))
    return _KINDS.get(_word(cell)) if flag is None else flag != is_negated


def names_its_kind(cell: str) -> bool:
    """Tell a flag such as "nontarget", which means one thing under any header."""
    return _word(cell) in _KINDS


def _word(cell: str) -> str:
    return cell.lower().replace("-", "").replace("_", "").replace(" ", "")
