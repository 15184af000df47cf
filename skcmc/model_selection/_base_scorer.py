"""What scikit-learn expects of a scorer, through its public names alone."""

from typing import Any, Self

from sklearn import get_config
from sklearn.utils.metadata_routing import MetadataRequest


class BaseScorer:
    """A scorer that can ask for metadata."""

    _metadata: tuple[str, ...] = ("sample_weight",)

    def __init__(self) -> None:
        self._requests: dict[str, bool | str | None] = dict.fromkeys(self._metadata)

    def __repr__(self) -> str:
        options = (f"{k}={v!r}" for k, v in vars(self).items() if not k.startswith("_"))
        return f"{type(self).__name__}({', '.join(options)})"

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
