"""Class names: the lists that give them, and the labels that both sides share."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from skcmc._utils._labels import is_text, preview
from skcmc._utils._messages import option
from skcmc.detection._table import BoxTable
from skcmc.io._box_files._folders import is_yaml, label_text
from skcmc.io._box_files._project import Project
from skcmc.io._cells import is_number
from skcmc.io._coded import Coded
from skcmc.io._text import File, PathLike, ReadError, clean, quote

Names: TypeAlias = dict[int, str]  # the name of each class number
NamesLike: TypeAlias = PathLike | Iterable[str] | Mapping[int, str]

_LONGEST_NAME = 500
_UNUSED_COCO_IDS = {12, 26, 29, 30, 45, 66, 68, 69, 71, 83}
COCO_IDS = [number for number in range(1, 91) if number not in _UNUSED_COCO_IDS]


def as_index(value: Any) -> int | None:
    """Return the class number that `value` spells, such as 3, "3" or "3.0"."""
    if isinstance(value, str) and not is_number(value.strip()):
        return None
    try:
        number = float(value)
    except (ValueError, TypeError, OverflowError):
        return None
    return int(number) if number.is_integer() and abs(number) < 1e15 else None


def levelled(name: str) -> str:
    """Normalize white space, which text files cannot keep, and Unicode accents."""
    return clean(" ".join(name.split()))


def clean_name(name: str, place: str) -> str:
    """Normalize a class name, and check its length."""
    name = levelled(name)
    if not 0 < len(name) <= _LONGEST_NAME:
        raise ReadError(
            place + f": a class name must have 1 to {_LONGEST_NAME} characters, but "
            f"{quote(name)} has {len(name)}."
        )
    return name


def keep_apart(names: Mapping[Any, str], used: Collection[Any] = ()) -> dict[Any, str]:
    """Add its id to a name that classes share, except on the only one in use."""
    n_sharing = Counter(names.values())
    n_used = Counter(name for key, name in names.items() if key in used)
    return {
        key: name
        if n_sharing[name] == 1 or (key in used and n_used[name] == 1)
        else f"{name} (id {key})"
        for key, name in names.items()
    }


def read_names(argument: str, names: Any) -> Names | None:
    """Return what the caller passed as `argument`."""
    if names is None:
        return None
    source = str(names) if isinstance(names, File) else option(argument)
    entries: Iterable[tuple[str, Any, Any]]  # the place, the number and the name
    if is_yaml(names):
        entries = Project(names).classes()
    elif isinstance(names, File):
        cells = [line.strip(" \t\xa0,;") for line in label_text(names).split("\n")]
        if any(cell.startswith("names:") for cell in cells):
            raise ReadError(
                f"{source} holds YAML. Save it as a file that ends in .yaml."
            )
        filled = [(f"{source}, line {n}", c) for n, c in enumerate(cells, 1) if c]
        entries = [(at, index, unquote(c)) for index, (at, c) in enumerate(filled)]
    elif isinstance(names, Iterable) and not isinstance(names, set | frozenset):
        pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
        entries = [(source + f"[{key!r}]", key, name) for key, name in pairs]
    else:
        raise ReadError(
            source + " must be a list of class names in order, a mapping from numbers "
            f"to names, or the path of a file of them; got {type(names).__name__}."
        )
    found: Names = {}
    for place, number, name in entries:
        index = as_index(number)
        if index is None or index in found or not isinstance(name, str):
            problem = ": each class needs a number of its own and a text as name."
            raise ReadError(place + problem)
        found[index] = clean_name(name, place)
    if not found:
        raise ReadError(source + " holds no class names.")
    return found


def unquote(text: str) -> str:
    """Remove quotes that enclose the whole text."""
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'"
    return text[1:-1].strip() if is_quoted else text


def truth_labels(classes: Coded, names: Names | None, source: str = "") -> Coded:
    """Name the classes of a text file. Without names, numbers stay numbers."""
    if names is not None:
        return _cleaned(_look_up(classes, names, source or option("names")))
    numbers = classes.map(as_index)
    return _cleaned(classes) if None in numbers.values else numbers


def with_names(truth: BoxTable, names: Names | None) -> BoxTable:
    """Name the classes of truth that was read before, if they are numbers."""
    if not names or not truth.labels.size or is_text(truth.labels):
        return truth
    numbers = Coded.of(truth.labels.tolist(), lambda _: "truth")
    named = _look_up(numbers, names, option("names"))
    labels = np.array(named.values)[named.codes]
    if truth.numbering is None:
        truth = replace(truth, categories=names, numbering="names")
    lists = {
        key: [[names[n] for n in numbers if n in names] for numbers in listed]
        for key in ("neg_labels", "not_exhaustive_labels")
        if (listed := getattr(truth.images, key)) is not None
    }
    images = replace(truth.images, **lists)  # type: ignore[arg-type]
    letters = {names.get(n): f for n, f in (truth.label_frequencies or {}).items()}
    return replace(
        truth, labels=labels, images=images, label_frequencies=letters or None
    )


def detection_labels(classes: Coded, truth: BoxTable, names: Names | None) -> Coded:
    """Label detections as the truth is labelled, or say what is missing for that."""
    if names is not None:
        argument = option("prediction_names") + " (or " + option("names") + ")"
        classes = _look_up(classes, names, argument)
    if not truth.labels.size:
        return truth_labels(classes, None)
    if not is_text(truth.labels):
        problem = "is a name, but the truth's classes are numbers. Read the truth with "
        classes.require(_is_index, problem + option("names") + ".")
        return classes.map(as_index)
    values = classes.values
    are_numbers = values and all(map(_is_index, values))
    if are_numbers and known_labels(truth).isdisjoint(values):
        raise ReadError(
            f"{classes.place_of(values[0])}: the class is the number {values[0]}, but "
            f"the truth has names such as {preview(truth.labels, 3)}. Pass "
            + option("prediction_names")
            + ", which gives the name of each number."
        )
    return _cleaned(classes)


def known_labels(truth: BoxTable) -> set[str]:
    """Return the classes that the truth holds or declares, as text."""
    return set(map(str, [*truth.labels.tolist(), *truth.categories.values()]))


def plain_spelling(name: str) -> str:
    """Normalize letter case, spaces, underscores and Unicode accents."""
    return levelled(name).lower().replace("_", " ")


def _is_index(value: Any) -> bool:
    return as_index(value) is not None


def _look_up(classes: Coded, names: Names, argument: str) -> Coded:
    """Replace numbers by their names; a class that is spelled out stays as it is."""
    if not any(are_numbers := list(map(_is_index, classes.values))):
        return classes
    spelled = set() if all(are_numbers) else set(names.values())
    problem = "is no class among " + argument + f", whose numbers run from {min(names)}"
    problem += f" to {max(names)}. Correct it, or list all classes. If they count from "
    problem += "1, give a mapping from numbers to names."
    classes.require(lambda v: v in spelled or as_index(v) in names, problem)
    return classes.map(lambda v: v if v in spelled else names[int(float(v))])


def _cleaned(classes: Coded) -> Coded:
    names = classes.map(levelled)
    for name in names.values:
        if not 0 < len(name) <= _LONGEST_NAME:
            clean_name(name, names.place_of(name))
    return names
