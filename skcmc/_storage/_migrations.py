"""Opening what earlier releases pickled.

Format 1 pickled objects as they were, private classes and all, under the paths of
its own layout. Later formats are a number and a plain state: see `_schema`.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

FORMAT = 3


def migrate(blank: Any, stored: Any, restore: Callable[[dict[str, Any]], None]) -> None:
    """Give a `blank` object today's state, from what any release stored."""
    name, is_format_1 = _class_name(blank), isinstance(stored, dict)
    if is_format_1:
        stored = 2, _FROM_FORMAT_1.get(name, vars)(SimpleNamespace(**stored))
    number, state = stored
    if number > FORMAT:
        raise ValueError(
            f"This {name} was pickled in format {number}, but this skcmc reads "
            f"formats up to {FORMAT}. Upgrade skcmc."
        )
    restore(_FROM_FORMAT_2.get(name, dict)(state) if number == 2 else state)
    if is_format_1 and name == "VerificationResult":
        _note_changed_scores(blank)


def with_added_parameters(blank: Any, state: dict[str, Any]) -> dict[str, Any]:
    """Give a pickled scorer or estimator the parameters that it predates."""
    return _ADDED_PARAMETERS[_class_name(blank)] | state


def _class_name(value: Any) -> str:
    """Name our own class, of which a user's may be a subclass."""
    ours = (c for c in type(value).__mro__ if c.__module__.partition(".")[0] == "skcmc")
    return next(ours).__name__


_ADDED_PARAMETERS: dict[str, dict[str, Any]] = {
    "CMCScorer": {"check_input": True},
    "DetectionPostprocessor": {
        "iou_type": "bbox",
        "sigmas": None,
        "class_map": None,
        "class_agnostic": False,
        "check_input": True,
    },
}


def _identification(result: Any) -> dict[str, Any]:
    table = dict(vars(result._table))
    table["ranks_identities"] = table.pop("has_one_candidate_an_identity")
    retrieval = table["retrieval"] and {
        "average_precision": table["retrieval"]["map"],
        "inverse_negative_penalty": table["retrieval"]["minp"],
    }
    records = {name: vars(table[name]) for name in ("ranks", "chance")}
    absent = dict.fromkeys(["rivals", "cutoffs", "lists"])
    return table | records | absent | {"retrieval": retrieval or None}


def _verification(result: Any) -> dict[str, Any]:
    pairs = dict(vars(result._pairs))
    pairs["genuine"] = list(map(vars, pairs["genuine"]))
    if isinstance(pairs["impostors"], list):
        pairs["impostors"] = list(map(vars, pairs["impostors"]))
    else:
        blocks = pairs["impostors"].blocks
        pairs["impostors"] = {
            "gallery": _gallery(blocks.gallery),
            "probes": _probes(blocks.probes),
            "n_rows": blocks.task_rows,
            "checksum": None,
            "weights": pairs["weights"],
        }
    pairs |= {"layout": None, "identities": None}
    pairs["is_symmetric"] = "leave_one_out" in pairs["options"]
    corners = dict(zip(("costs", "tp", "fp"), result._corners, strict=True))
    return {"pairs": pairs, "corners": corners}


def _note_changed_scores(result: Any) -> None:
    """Spoil the checksum if a matrix that is read again no longer gives the stored AUC.

    Format 1 kept no checksum, so the one that the result has now is of today's matrix.
    """
    import numpy as np

    if hasattr(impostors := result._pairs.impostors, "checksum"):
        far, tar, _ = result.roc_curve()
        impostors.checksum += not np.isclose(
            np.trapezoid(tar, far), result.auc, 0, 1e-12
        )


def _probes(probes: Any) -> dict[str, Any]:
    import numpy as np

    kept = ("rows", "codes", "cameras", "leave_one_out")
    numbers = np.arange(len(probes.codes))
    return {name: getattr(probes, name) for name in kept} | {"numbers": numbers}


def _gallery(gallery: Any) -> dict[str, Any]:
    kept = ("n_columns", "kept", "codes", "cameras", "fusion", "is_distance")
    state = {name: getattr(gallery, name) for name in kept}
    state |= {"distances": None, "are_codes": False}
    if (distances := gallery.distances) is not None:
        metric = getattr(distances, "metric", "sqeuclidean")
        if getattr(distances, "is_cosine", False):
            metric = "cosine"
        elif getattr(distances, "takes_root", False):
            metric = "euclidean"
        params = getattr(distances, "params", {})
        state["distances"] = {
            "Y": distances.gallery,
            "metric": metric,
            "metric_params": params,
        }
    return state


# Format 1 told where class numbers came from by the class of their dict.
_NUMBERINGS = {"Categories": "coco", "Names": "names"}


def _boxes(boxes: Any) -> dict[str, Any]:
    return {
        "columns": _box_columns(boxes._columns),
        "labels": boxes._labels,
        "images": vars(boxes._images),
        "categories": dict(boxes._categories or {}),
        "numbering": _NUMBERINGS.get(type(boxes._categories).__name__),
        "origin": {},
    }


def _box_columns(columns: Any) -> dict[str, Any]:
    state = dict(vars(columns))
    shapes = {"corners": state.pop("corners"), "areas": state.pop("box_areas")}
    return state | {"shapes": shapes, "geometry": "bbox"}


def _detection(result: Any) -> dict[str, Any]:
    import numpy as np

    matches, images = result._matches, result._truth.__getstate__()[1]["images"]
    return {
        "truth": _box_columns(matches.truth),
        "detections": _box_columns(matches.found),
        "labels": result._labels,
        "images": images,
        "protocol": vars(matches.protocol),
        "groups_ties": matches.groups_ties,
        "sigmas": None,
        "frequencies": None,
        "other_shapes": (),
        "positions": np.arange(len(images["ids"])),
        "listings": [None, None],
    }


_FROM_FORMAT_1: dict[str, Callable[[Any], dict[str, Any]]] = {
    "IdentificationResult": _identification,
    "ReidResult": _identification,
    "VerificationResult": _verification,
    "Boxes": _boxes,
    "DetectionResult": _detection,
}


def _detection_from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    truth, notes = state["truth"], []
    if state["protocol"]["matching"] == "voc":
        # Its crowds were matched by their IoU, which is what difficult objects are.
        is_crowd, is_difficult = truth["is_crowd"], truth["is_difficult"]
        truth = truth | {
            "is_crowd": is_crowd & False,
            "is_difficult": is_difficult | is_crowd,
        }
    if shapes := " or ".join(state["other_shapes"]):
        notes.append(
            f"These figures are of upright boxes, not of the {shapes}; see iou_type"
        )
    added = {"notes": tuple(notes), "n_given": None, "check_input": True}
    return state | added | {"truth": truth}


def _identification_from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    # Only a fusion of several samples left a result without retrieval.
    is_fused = state["retrieval"] is None and bool(state["options"].get("fusion"))
    return state | {"is_fused": is_fused}


_FROM_FORMAT_2: dict[str, Callable[[Any], dict[str, Any]]] = {
    "IdentificationResult": _identification_from_format_2,
    "Boxes": lambda state: state | {"protocol": "voc"},
    "DetectionResult": _detection_from_format_2,
}
