"""Check for classes that the truth and the detections spell or number differently."""

from collections import Counter, defaultdict

import numpy as np

from skcmc._diagnostics._evidence import (
    P_WARN,
    binomial_tail,
    loose_spelling,
    refuse,
    report,
)
from skcmc._utils._arrays import Array, begins_run, evenly_spaced
from skcmc._utils._labels import is_text
from skcmc._utils._messages import option, wording
from skcmc.detection._match_table import Matches
from skcmc.detection._table import BoxTable

_SAMPLED_IMAGES, _IMAGES_PER_CLASS = 60, 30
_MIN_PURITY, _FEWEST_OF_ONE_CLASS = 0.75, 12


def check_spellings(truth: BoxTable, detected: BoxTable) -> None:
    """Refuse classes that differ only in letter case, spacing or a full stop."""
    true, found = truth.used_labels(), detected.used_labels()
    if not is_text(true):
        return
    # The classes that a file declares are told apart by their numbers.
    declared = set(truth.categories.values())
    if truth.protocol in ("coco", "lvis"):
        declared.update(true.tolist())
    alike = defaultdict(list)
    for name in dict.fromkeys([*true.tolist(), *found.tolist()]):
        alike[loose_spelling(name)].append(name)
    pairs = [
        f"{name!r} and {first!r}"
        for first, *others in alike.values()
        for name in others
        if not {first, name} <= declared
    ]
    if pairs:
        refuse(
            f"These classes differ only in their spelling, and cannot match: "
            f"{'; '.join(pairs)}. Merge them with "
            + option("class_map")
            + wording(
                python=", as in class_map=({old: new}, {old: new}) for the truth and "
                "the detections.",
                command_line=" OLD=NEW, or for the truth, --truth-class-map OLD=NEW.",
            )
        )


def check_classes(matches: Matches, has_objects: Array, are_files: bool) -> bool:
    """Report classes whose objects are consistently detected as one other class."""
    labels, is_rarely_found = matches.labels, _is_rarely_found(matches)
    is_detected = np.diff(matches.ranking.class_bounds) > 0
    if not (is_rarely_found & is_detected).any():
        return False
    true, given = _best_detected_classes(matches, is_rarely_found & has_objects)
    counts = Counter(zip(true.tolist(), given.tolist(), strict=True))
    n_true, n_given = (
        np.bincount(side, minlength=len(labels)) for side in (true, given)
    )
    # A mislabelling maps one class to one other. A poor model's confusions scatter.
    pairs = {}
    for (actual, detected), n in counts.most_common():
        is_pure = n >= _MIN_PURITY * max(n_true[actual], n_given[detected])
        both_fail = is_rarely_found[actual] and is_rarely_found[detected]
        if actual != detected and is_pure and both_fail:
            pairs[actual, detected] = n
    shares_none = not (has_objects & is_detected).any()
    new_names = {p for p in pairs if not (has_objects[p[1]] or is_detected[p[0]])}
    tested = pairs
    if is_text(labels) and not shares_none:  # a model can really confuse two classes
        tested = {pair: n for pair, n in pairs.items() if pair not in new_names}

    p_value = 1.0
    if len(tested) > 1:
        # Two objects of a pair may agree by chance, so only those after them count.
        n_hits = sum(max(n - 2, 0) for n in tested.values())
        n = n_hits + int(sum(n_true[actual] - k for (actual, _), k in tested.items()))
        chance = max(n_given[detected] for _, detected in tested) / len(given)
        p_value = binomial_tail(n_hits, n, chance)
    if not is_text(labels):
        p_value = min(p_value, _shift_p_value(labels[true], labels[given], shares_none))
    if any(is_text(labels) or shares_none or pairs[pair] > 1 for pair in new_names):
        p_value = min(p_value, P_WARN)
    shown = ", ".join(
        f"{labels.item(actual)!r} as {labels.item(detected)!r}"
        for actual, detected in pairs or counts
    )
    if len(pairs) < np.count_nonzero(is_rarely_found & has_objects):
        shown += ", and perhaps more"
    advice = "If the two sides name or number the classes differently, map all of the "
    advice += "detections' classes to the truth's with " + option("class_map")
    if are_files:
        advice += ", or name the detections' class numbers with "
        advice += option("prediction_names")
    return report(
        p_value,
        "The detections find objects under another class, and hardly ever under their "
        f"own: {shown}. " + advice + ".",
    )


def _shift_p_value(true: Array, given: Array, shares_none: bool) -> float:
    """Return the p-value for class numbers that are all off by one."""
    true, given, p_value = true.astype(float), given.astype(float), 1.0
    for shifted in (true - 1, true + 1):
        n_hits = int(np.count_nonzero(given == shifted))
        if n_hits > max(2 * int(np.sum(given == true)), len(true) / 2):
            shares = Counter(given.tolist())
            chance = sum(shares[number] for number in shifted.tolist()) / len(true) ** 2
            is_clear = shares_none and n_hits == len(true) >= _FEWEST_OF_ONE_CLASS
            p_value = 0 if is_clear else binomial_tail(n_hits, len(true), chance)
    return p_value


def _is_rarely_found(matches: Matches) -> Array:
    """Flag the classes whose n best detections find under a tenth of the n objects."""
    ranks = matches.assignment.ranks[matches.assignment.objects >= 0]
    starts, n_objects = matches.ranking.class_bounds[:-1], matches.n_objects[0]
    stops = np.minimum(starts + n_objects, matches.ranking.class_bounds[1:])
    return 10 * (ranks.searchsorted(stops) - ranks.searchsorted(starts)) <= n_objects


def _best_detected_classes(matches: Matches, is_chosen: Array) -> tuple[Array, Array]:
    """Return the class of some objects, and that of each one's best detection.

    The objects are sampled from a few images for each of the largest chosen classes.
    """
    truth, classes, chosen = matches.truth, np.flatnonzero(is_chosen), set[int]()
    largest = classes[np.argsort(-matches.n_objects[0][classes], kind="stable")]
    for code in largest[:_SAMPLED_IMAGES]:
        if len(chosen) < _SAMPLED_IMAGES:
            images = truth.images.compress(truth.classes == code)
            images = images[begins_run(images)]
            chosen.update(evenly_spaced(images, _IMAGES_PER_CLASS).tolist())
    images = np.array(sorted(chosen), dtype=np.intp)
    truth = truth.of_images(images)
    truth = truth.take(evenly_spaced(np.arange(len(truth)), 1000))
    detections = matches.ranking.detections.of_images(images)
    pairs = detections.overlaps(truth, 0.5)
    scores = detections.scores[pairs.detections]
    pairs = pairs.take(np.lexsort((-pairs.ious, -scores, pairs.objects)))
    best, objects, _ = pairs.where(begins_run(pairs.objects))
    return truth.classes[objects], detections.classes[best]
