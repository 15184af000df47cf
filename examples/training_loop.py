"""Validate after each epoch of a PyTorch loop.

The same `validate` serves any number of processes under ``torch.distributed``.

Usage: python examples/training_loop.py
"""

from collections.abc import Iterable

import torch
from sklearn.datasets import load_digits
from torch.utils.data import DataLoader, TensorDataset

import skcmc


def validate(model: torch.nn.Module, loader: Iterable) -> skcmc.ReidResult:
    accumulator = skcmc.EmbeddingAccumulator("cosine")
    model.eval()
    with torch.no_grad():
        for images, identities, indices in loader:
            accumulator.update(identities, model(images), ids=indices)
    return accumulator.compute()


def main() -> None:
    torch.manual_seed(0)
    X, y = map(torch.tensor, load_digits(return_X_y=True))
    samples = X.float() / 16, y, torch.arange(len(y))
    training, validation = (
        DataLoader(TensorDataset(*(column[start::2] for column in samples)), 64)
        for start in (0, 1)
    )
    model, head = torch.nn.Linear(64, 16), torch.nn.Linear(16, 10)
    optimizer = torch.optim.Adam([*model.parameters(), *head.parameters()], lr=0.01)
    for epoch in range(5):
        model.train()
        for images, identities, _ in training:
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(head(model(images)), identities)
            loss.backward()
            optimizer.step()
        result = validate(model, validation)
        print(f"Epoch {epoch}: mAP {result.mean_average_precision:.4f}")


if __name__ == "__main__":
    main()
