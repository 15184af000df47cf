"""Warnings about ids that are valid but probably not what was meant."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

from skcmc._warnings import warn
from skcmc.io._scores._names import quote

_RENAMED = re.compile(r"(.+)(\.1|_duplicated_0)")
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average|max|min|summe|mittelwert", re.I)


def warn_of_ids(path: Path, probes: Collection[str], gallery: Collection[str]) -> None:
    """Look for a likely mistake among the ids that only one side has."""
    probes, gallery = set(probes), set(gallery)
    only_probes, only_gallery = sorted(probes - gallery), sorted(gallery - probes)
    for name in filter(_SUMMARY.fullmatch, only_probes + only_gallery):
        warn(
            f"{path}: {quote(name)} counts as an identity. If it sums up the others, "
            "remove it."
        )
    spellings = {_folded(name): name for name in sorted(gallery)} if only_probes else {}
    if name := next((name for name in only_probes if _folded(name) in spellings), ""):
        warn(
            f"{path}: the probe {quote(name)} and the gallery's "
            f"{quote(spellings[_folded(name)])} count as different identities. If they "
            "are one, spell them alike."
        )
    for found in filter(None, map(_RENAMED.fullmatch, only_gallery)):
        if found[1] in probes and found[1] in gallery:
            warn(
                f"{path}: the gallery's {quote(found[1])} and {quote(found[0])} count "
                "as different identities. pandas, polars and R rename repeated columns "
                "so. If they are one, give them the same id."
            )
            return


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")
