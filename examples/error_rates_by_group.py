"""Error rates by group.

An audit of a verifier sets one threshold for everybody, and measures what it does to
each group of people.

Usage: python examples/error_rates_by_group.py [output folder]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import skcmc

# How alike a group's people are to the model, and how noisy their samples are.
GROUPS = {"A": (0.0, 0.9), "B": (0.4, 0.9), "C": (0.0, 1.05)}


def simulate(n_people: int = 600) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return embeddings, with the person and the group of each."""
    rng = np.random.default_rng(0)
    y = np.arange(n_people).repeat(4)
    codes = y % len(GROUPS)
    likeness, noise = np.array(list(GROUPS.values()))[codes].T[..., None]
    shared = likeness * rng.normal(size=(len(GROUPS), 64))[codes]
    personal = rng.normal(size=(n_people, 64))[y]
    X = shared + personal + noise * rng.normal(size=personal.shape)
    return X, y, np.array(list(GROUPS))[codes]


def main(folder: Path) -> None:
    X, y, group = simulate()
    result = skcmc.evaluate_verification(y, skcmc.PairwiseDistances(X, metric="cosine"))
    groups = result.by_group(group)
    print(groups, end="\n\n")

    threshold = result.threshold_at_far(0.001)
    rows = groups.rows(["far", "frr"], score_threshold=threshold, confidence_level=0.95)
    for name, far, frr in zip(groups, rows["far"], rows["frr"], strict=True):
        print(f"{name}: FMR {far:.4f}, FNMR {frr:.4f}")

    figure, axes = plt.subplots(1, 2, figsize=(8, 3.2), layout="constrained")
    overall = result.at_threshold(threshold)
    titles = {"far": "False match rate", "frr": "False non-match rate"}
    for ax, (rate, title) in zip(axes, titles.items(), strict=True):
        ends = np.array([rows[f"{rate}_low"], rows[f"{rate}_high"]])
        ax.bar(rows["group"], rows[rate], yerr=np.abs(ends - rows[rate]), capsize=4)
        ax.axhline(getattr(overall, rate), color="k", ls=":", label="All pairs")
        ax.set(title=title, xlabel="Group")
    axes[0].legend()
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / "groups.png")


if __name__ == "__main__":
    main(Path(*sys.argv[1:2]))
