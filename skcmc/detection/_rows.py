"""The matches as one row per image or per input box, and split by group of images."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skcmc._statistics._groups import rows_by_group
from skcmc._statistics._result import ScoreThreshold
from skcmc._storage import required
from skcmc._utils._arrays import Array, positions_in_runs
from skcmc.detection._errors import KINDS, classify
from skcmc.detection._match_table import Assignment, Matches, Ranking
from skcmc.detection._table import BoxColumns, Listing, Source
from skcmc.detection._thresholds import kept_ranks, positives


def image_rows(
    matches: Matches, source: Source, threshold: ScoreThreshold
) -> dict[str, Array]:
    """Count each image's hits, false positives and missed objects."""
    images, n = matches.images, len(matches.images)
    columns = {"image": source.positions.copy()}
    for key, names in (("image_id", images.ids), ("file_name", images.file_names)):
        if names and any(name is not None for name in names):
            are_numbers = all(isinstance(name, int) for name in names)
            texts = ["" if name is None else str(name) for name in names]
            columns[key] = np.array(names if are_numbers else texts)
    tp, fp = (
        np.bincount(matches.ranking.images[flags], minlength=n)
        for flags in positives(matches, threshold)
    )
    n_objects = np.bincount(matches.truth.images[matches.is_counted[0]], minlength=n)
    return columns | {"tp": tp, "fp": fp, "fn": n_objects - tp}


def detection_rows(
    matches: Matches, source: Source, threshold: ScoreThreshold
) -> dict[str, Array]:
    """Give each detection its outcome, and the object that decided it."""
    ranking, assignment = matches.ranking, matches.assignment
    listed = _InputRows(ranking.detections, source.detections)
    truth = _InputRows(matches.truth, source.objects)
    is_kept = kept_ranks(matches, threshold)
    hits, false = (ranking.rows[flags] for flags in positives(matches, threshold))
    kinds, objects, ious = classify(matches, np.sort(false))
    matched = np.flatnonzero(is_kept[assignment.ranks] & (assignment.objects >= 0))
    rows = ranking.rows[assignment.ranks[matched]]
    objects[rows], ious[rows] = assignment.objects[matched], assignment.ious[matched]
    outcomes = np.full(len(kinds), -1)
    outcomes[hits], outcomes[false] = 0, 1
    return listed.columns(source.positions) | {
        "score": listed.listing.scores.copy(),
        "outcome": np.array(["tp", "fp", "ignored"])[listed.scatter(outcomes)],
        "object": listed.scatter(truth.indices(objects)),
        "iou": listed.scatter(ious, np.nan),
        "error": np.array([*KINDS, ""])[listed.scatter(kinds)],
    }


def object_rows(
    matches: Matches, source: Source, threshold: ScoreThreshold
) -> dict[str, Array]:
    """Give each object its outcome, and the detection that found it."""
    ranking, assignment = matches.ranking, matches.assignment
    listed = _InputRows(matches.truth, source.objects)
    is_hit = positives(matches, threshold)[0][assignment.ranks]
    matched_by = np.full(len(matches.truth), -1)
    matched_by[assignment.objects[is_hit]] = ranking.rows[assignment.ranks[is_hit]]
    outcomes = np.where(matches.is_counted[0], matched_by < 0, -1)
    matched_by = _InputRows(ranking.detections, source.detections).indices(matched_by)
    return listed.columns(source.positions) | {
        "outcome": np.array(["tp", "fn", "ignored"])[listed.scatter(outcomes)],
        "detection": listed.scatter(matched_by),
    }


ROWS = {"image": image_rows, "detection": detection_rows, "object": object_rows}


class _InputRows:
    """Maps the boxes that were evaluated to their rows among all that were given."""

    def __init__(self, boxes: BoxColumns, listing: Listing | None) -> None:
        self.listing = required(listing, "a row for each box")
        self._rows = boxes.input_rows

    def columns(self, positions: Array) -> dict[str, Array]:
        """Return the columns that say which box a row is."""
        images, classes, labels, _ = self.listing
        image, label = positions[images], labels[classes]
        return {"image": image, "index": self._indices(), "label": label}

    def indices(self, rows: Array) -> Array:
        """Return each row's position in its image's list, and -1 for the row -1."""
        return np.append(self._indices()[self._rows], -1)[rows]

    def scatter(self, values: Array, absent: float = -1) -> Array:
        """Return a value for every input box: `absent` if it was not evaluated."""
        column = np.full(len(self.listing.images), absent, dtype=values.dtype)
        column[self._rows] = values
        return column

    def _indices(self) -> Array:
        return positions_in_runs(np.bincount(self.listing.images))


class _Partition:
    """The `rows` of each group, and each row's position within its group."""

    def __init__(self, groups: Array, n_groups: int) -> None:
        self.rows = rows_by_group(groups, n_groups)
        self.positions = np.full(len(groups) + 1, -1)  # so that the row -1 stays -1
        for rows in self.rows:
            self.positions[rows] = np.arange(len(rows))


def split(
    matches: Matches, source: Source, groups: Array
) -> Iterator[tuple[Matches, Source]]:
    """Yield each group's part, given each image's group. No match crosses groups."""
    ranking, assignment, n = matches.ranking, matches.assignment, groups.max() + 1
    images = _Partition(groups, n)
    objects = _Partition(groups[matches.truth.images], n)
    detections = _Partition(groups[ranking.detections.images], n)
    ranks = _Partition(groups[ranking.images], n)
    matched = _Partition(groups[ranking.images[assignment.ranks]], n)
    truth = _parts(matches.truth, objects, source.objects, groups, images)
    found = _parts(ranking.detections, detections, source.detections, groups, images)
    for group, (true_part, found_part) in enumerate(zip(truth, found, strict=True)):
        rows = detections.positions[ranking.rows[ranks.rows[group]]]
        assigned = matched.rows[group]
        part = replace(
            matches,
            images=matches.images.take(images.rows[group]),
            truth=true_part[0],
            is_counted=[flags[objects.rows[group]] for flags in matches.is_counted],
            ranking=Ranking(found_part[0], rows, ranking.n_classes),
            assignment=Assignment(
                ranks.positions[assignment.ranks[assigned]],
                objects.positions[assignment.objects[assigned]],
                assignment.ious[assigned],
                assignment.hits[:, assigned],
                assignment.misses[:, assigned],
            ),
        )
        positions = source.positions[images.rows[group]]
        yield part, Source(positions, true_part[1], found_part[1])


def _parts(
    boxes: BoxColumns,
    partition: _Partition,
    listing: Listing | None,
    groups: Array,
    images: _Partition,
) -> Iterator[tuple[BoxColumns, Listing | None]]:
    """Yield each group's boxes of one side, and their listing, renumbered."""
    boxes = replace(boxes, images=images.positions[boxes.images])
    if listing is None:
        yield from ((boxes.take(rows), None) for rows in partition.rows)
        return
    listed = _Partition(groups[listing.images], len(partition.rows))
    boxes = replace(boxes, input_rows=listed.positions[boxes.input_rows])
    box_images, classes, labels, scores = listing
    for rows, kept in zip(partition.rows, listed.rows, strict=True):
        own_scores = None if scores is None else scores[kept]
        part = Listing(
            images.positions[box_images[kept]], classes[kept], labels, own_scores
        )
        yield boxes.take(rows), part
