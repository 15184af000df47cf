"""Tune a recogniser and judge a detector.

A grid search tunes a recogniser of scikit-learn's digits on its rank-5. Then a sliding
window detects digits that are pasted into scenes, and we measure its mAP. Each gets a
plot, and a report with its worst cases.

Usage: python examples/digits.py [output folder]
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import skcmc

DIGIT, SCENE = 8, 32


def tune_recogniser(X: np.ndarray, y: np.ndarray) -> GridSearchCV:
    pipeline = make_pipeline(PCA(), skcmc.GalleryClassifier())
    grid = {
        "pca__n_components": [4, 16, 32],
        "galleryclassifier__metric": ["euclidean", "cosine"],
    }
    return GridSearchCV(pipeline, grid, scoring=skcmc.CMCScorer(k=5)).fit(X, y)


def paste_scene(
    X: np.ndarray, y: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, dict[str, Any]]:
    """Paste three digits, which may overlap, on a noisy background."""
    scene = np.abs(rng.normal(0, 2, (SCENE, SCENE)))
    chosen, corners = (
        rng.choice(len(X), 3),
        rng.integers(SCENE - DIGIT + 1, size=(3, 2)),
    )
    for digit, (left, top) in zip(X[chosen], corners, strict=True):
        patch = scene[top : top + DIGIT, left : left + DIGIT]
        np.maximum(patch, digit.reshape(DIGIT, DIGIT), out=patch)
    return scene, {"boxes": np.hstack([corners, corners + DIGIT]), "labels": y[chosen]}


def slide_window(scene: np.ndarray, templates: KNeighborsClassifier) -> dict[str, Any]:
    """Score every window by its nearest training digit, and keep the best ones."""
    windows = sliding_window_view(scene, (DIGIT, DIGIT))
    pixels = windows.reshape(-1, DIGIT * DIGIT)
    scores = 1 - templates.kneighbors(pixels)[0][:, 0]
    best = np.argsort(scores)[-40:]
    top, left = np.unravel_index(best, windows.shape[:2])
    return {
        "boxes": np.column_stack([left, top, left + DIGIT, top + DIGIT]),
        "labels": templates.predict(pixels[best]),
        "scores": scores[best],
    }


def main(folder: Path) -> None:
    X, y = load_digits(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, stratify=y, random_state=0
    )

    search = tune_recogniser(X_train, y_train)
    print("Best parameters:", search.best_params_)
    for name, rate in skcmc.CMCScorer(k=[1, 2, 5])(search, X_test, y_test).items():
        print(f"  {name}  {rate:.4f}")
    cmc = skcmc.CMCDisplay.from_estimator(
        search, X_test, y_test, name="PCA and gallery", plot_chance_level=True
    )

    rng = np.random.default_rng(0)
    scenes, truth = zip(
        *(paste_scene(X_test, y_test, rng) for _ in range(100)), strict=True
    )
    templates = KNeighborsClassifier(1, metric="cosine").fit(X_train, y_train)
    raw = [slide_window(scene, templates) for scene in scenes]
    found = skcmc.DetectionPostprocessor(nms_iou=0.3).predict(raw)
    result = skcmc.evaluate_detections(truth, found)
    print(f"\n{result}\n")
    curves = skcmc.DetectionAPDisplay.from_result(result)

    folder.mkdir(parents=True, exist_ok=True)
    for display, file in ((cmc, "cmc.png"), (curves, "detection.png")):
        display.figure_.savefig(folder / file, bbox_inches="tight")
        print("Saved", folder / file)

    scores = search.decision_function(X_test)
    recogniser = (
        skcmc.evaluate_identification(y_test, scores),
        skcmc.evaluate_verification(y_test, scores),
    )
    skcmc.write_report(
        {"PCA and gallery": recogniser},
        folder / "recogniser.html",
        images=X_test.reshape(-1, DIGIT, DIGIT),
        statistics=["rank1", "rank5", "eer", "tar@0.01"],
    )
    skcmc.write_report(
        {"Sliding window": result}, folder / "detector.html", images=scenes
    )
    print("Saved", folder / "recogniser.html", "and", folder / "detector.html")


if __name__ == "__main__":
    main(Path(*sys.argv[1:2]))
