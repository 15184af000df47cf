"""The matches taken apart: by image, by box in the caller's order, and by group."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from skcmc._statistics._groups import rows_by_group
from skcmc._storage import required
from skcmc._utils._arrays import Array, positions_in_runs
from skcmc.detection._errors import KINDS, classify
from skcmc.detection._match_table import Assignment, Matches, Ranking
from skcmc.detection._table import BoxColumns, Listing, Source
from skcmc.detection._thresholds import ScoreThreshold, kept_ranks, positives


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
    listed = _Listed(ranking.detections, source.detections)
    truth = _Listed(matches.truth, source.objects)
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
        "outcome": np.array(["tp", "fp", "ignored"])[listed.spread(outcomes)],
        "object": listed.spread(truth.indices(objects)),
        "iou": listed.spread(ious, np.nan),
        "error": np.array([*KINDS, ""])[listed.spread(kinds)],
    }


def object_rows(
    matches: Matches, source: Source, threshold: ScoreThreshold
) -> dict[str, Array]:
    """Give each object its outcome, and the detection that found it."""
    ranking, assignment = matches.ranking, matches.assignment
    listed = _Listed(matches.truth, source.objects)
    is_hit = positives(matches, threshold)[0][assignment.ranks]
    finders = np.full(len(matches.truth), -1)
    finders[assignment.objects[is_hit]] = ranking.rows[assignment.ranks[is_hit]]
    outcomes = np.where(matches.is_counted[0], finders < 0, -1)
    finders = _Listed(ranking.detections, source.detections).indices(finders)
    return listed.columns(source.positions) | {
        "outcome": np.array(["tp", "fn", "ignored"])[listed.spread(outcomes)],
        "detection": listed.spread(finders),
    }


ROWS = {"image": image_rows, "detection": detection_rows, "object": object_rows}


class _Listed:
    """The boxes of one side that were matched, among all that were given."""

    def __init__(self, boxes: BoxColumns, listing: Listing | None) -> None:
        self.listing = required(listing, "a row for each box")
        self._listed = boxes.listed

    def columns(self, positions: Array) -> dict[str, Array]:
        """Return the columns that say which box a row is."""
        images, classes, labels, _ = self.listing
        image, label = positions[images], labels[classes]
        return {"image": image, "index": self._indices(), "label": label}

    def indices(self, rows: Array) -> Array:
        """Return each row's position in its image's list, and -1 for the row -1."""
        return np.append(self._indices()[self._listed], -1)[rows]

    def spread(self, values: Array, absent: float = -1) -> Array:
        """Put the values of the matched boxes among all that were given."""
        column = np.full(len(self.listing.images), absent, dtype=values.dtype)
        column[self._listed] = values
        return column

    def _indices(self) -> Array:
        return positions_in_runs(np.bincount(self.listing.images))


class _Partition:
    """The `rows` of each group, and each row's place among those of its group."""

    def __init__(self, groups: Array, n_groups: int) -> None:
        self.rows = rows_by_group(groups, n_groups)
        self.places = np.full(len(groups) + 1, -1)  # so that the row -1 stays -1
        for rows in self.rows:
            self.places[rows] = np.arange(len(rows))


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
        rows, some = ranking.rows[ranks.rows[group]], matched.rows[group]
        part = replace(
            matches,
            images=matches.images.take(images.rows[group]),
            truth=true_part[0],
            is_counted=[flags[objects.rows[group]] for flags in matches.is_counted],
            ranking=Ranking(found_part[0], detections.places[rows], ranking.n_classes),
            assignment=Assignment(
                ranks.places[assignment.ranks[some]],
                objects.places[assignment.objects[some]],
                assignment.ious[some],
                assignment.hits[:, some],
                assignment.misses[:, some],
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
    """Yield each group's boxes of one side, and their listing, numbered afresh."""
    boxes = replace(boxes, images=images.places[boxes.images])
    if listing is None:
        yield from ((boxes.take(rows), None) for rows in partition.rows)
        return
    listed = _Partition(groups[listing.images], len(partition.rows))
    boxes = replace(boxes, listed=listed.places[boxes.listed])
    owners, classes, labels, scores = listing
    for rows, kept in zip(partition.rows, listed.rows, strict=True):
        own_scores = None if scores is None else scores[kept]
        part = Listing(images.places[owners[kept]], classes[kept], labels, own_scores)
        yield boxes.take(rows), part
