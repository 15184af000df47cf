"""Compare two recognisers.

Is one embedding really better than another? This gives error bars, a paired test and
one figure for two embeddings of simulated people.

Usage: python examples/compare_recognisers.py [output folder]
"""

import sys
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import skcmc


def simulate_people(
    n_people: int = 300, n_each: int = 6
) -> tuple[np.ndarray, np.ndarray]:
    """Return samples that vary most, as faces do, in ways that tell nobody apart."""
    rng = np.random.default_rng(0)
    y = np.arange(n_people).repeat(n_each)
    noise = rng.normal(size=(len(y), 30)) * np.geomspace(0.5, 1.6, 30)
    hardness = rng.lognormal(0, 0.25, (n_people, 1))
    return rng.normal(size=(n_people, 30))[y] + hardness[y] * noise, y


def main(folder: Path) -> None:
    X, y = simulate_people()
    train, test = next(skcmc.IdentityKFold(2).split(X, y))
    ranks, pairs = {}, {}
    for name, model in {
        "PCA": PCA(25),
        "LDA": LinearDiscriminantAnalysis(n_components=25),
    }.items():
        embeddings = model.fit(X[train], y[train]).transform(X[test])
        distances = skcmc.PairwiseDistances(embeddings, metric="cosine")
        ranks[name] = skcmc.evaluate_reid(y[test], distances)
        pairs[name] = skcmc.evaluate_verification(y[test], distances)

    models = {name: (ranks[name], pairs[name]) for name in ranks}
    print(skcmc.summarize(models, ["rank1", "map", "eer"], intervals=True))
    gain, low, high, p = skcmc.compare(ranks["LDA"], ranks["PCA"], "map")
    print(f"map, LDA - PCA  {gain:+.3f}  [{low:.3f}, {high:.3f}]  p = {p:.1g}")

    report = skcmc.RecognitionReportDisplay.from_results(
        models, max_rank=20, confidence_level=0.95
    )
    folder.mkdir(parents=True, exist_ok=True)
    report.figure_.savefig(folder / "report.png")


if __name__ == "__main__":
    main(Path(*sys.argv[1:2]))
