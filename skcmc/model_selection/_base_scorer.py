"""The scorer protocol of scikit-learn, without importing its private classes."""

from typing import Any, NoReturn, Self

from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest


class BaseScorer:
    """A scorer that can ask for metadata."""

    _metadata: tuple[str, ...] = ("sample_weight",)

    def __init__(self) -> None:
        self._requests: dict[str, bool | str | None] = dict.fromkeys(self._metadata)

    def __repr__(self) -> str:
        options = (f"{k}={v!r}" for k, v in vars(self).items() if not k.startswith("_"))
        return f"{type(self).__name__}({', '.join(options)})"

    @property
    def __name__(self) -> str:
        """The statistic, which scikit-learn's Displays write on their axis."""
        names = self._names()
        if not isinstance(names, str):
            raise AttributeError(self._one_number_advice())
        return names

    def set_score_request(self, **requests: bool | str | None) -> Self:
        """Say which metadata a search should route to this scorer.

        Parameters
        ----------
        **requests : bool, str or None
            True to receive it, False to go without, or the name it is passed by.

        Returns
        -------
        self
            This scorer.
        """
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs metadata routing. Turn it on with "
                "sklearn.set_config(enable_metadata_routing=True)."
            )
        for name in requests:
            if name not in self._metadata:
                raise TypeError(
                    f"{type(self).__name__} takes {', '.join(self._metadata)}; "
                    f"got {name!r}."
                )
        self._requests = self._requests | requests
        return self

    def get_metadata_routing(self) -> Any:
        """Return the requests, for scikit-learn's routers."""
        routing = MetadataRequest(owner=type(self).__name__)
        for name, alias in self._requests.items():
            routing.score.add_request(param=name, alias=alias)
        return routing

    def _accept_sample_weight(self) -> bool:
        # Searches ask this of every scorer in a dict when routing is off.
        return True

    @property
    def _score_func(self) -> NoReturn:
        # Other estimators probe for this with hasattr, hence an AttributeError.
        raise AttributeError(
            f"{type(self).__name__} judges a ranking, which no decision threshold "
            "changes, so TunedThresholdClassifierCV cannot use it. Give that "
            "scoring='accuracy', which is rank-1, or 'balanced_accuracy'. For a "
            "threshold on match scores, see evaluate_verification's threshold_at_far."
        )

    def _names(self) -> str | list[str]:
        """Return the statistic, or a list of them if the scorer gives a dict."""
        raise NotImplementedError

    def _scorer_for(self, name: str) -> str:
        """Return the code that makes the scorer of one statistic, for a message."""
        raise NotImplementedError

    def _one_number_advice(self) -> str:
        scorers = {name: self._scorer_for(name) for name in self._names()}
        entries = ", ".join(f"{name!r}: {call}" for name, call in scorers.items())
        return (
            f"This {type(self).__name__} gives a dict of scores where one number is "
            f"needed. Ask for one, as in {next(iter(scorers.values()))}. For several, "
            "pass it as the whole of scoring to cross_validate or GridSearchCV, or "
            f"give each its own entry: {{{entries}}}."
        )

    def _as_asked(self, scores: dict[str, float]) -> float | dict[str, float]:
        """Return what `__call__` does: a number, or a dict for a list of names."""
        names = self._names()
        return scores[names] if isinstance(names, str) else scores


def final_step(estimator: Any) -> Any:
    """Return the estimator that ends a pipeline, also inside a fitted search."""
    estimator = getattr(estimator, "best_estimator_", estimator)
    return final_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator
