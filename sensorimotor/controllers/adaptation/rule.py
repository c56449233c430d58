"""What every learning rule is."""

from typing import ClassVar

from numpy.typing import NDArray

from sensorimotor.core.settings import Settings


class Rule:
    """Three formulas over a `memory` that starts as zeros, and the `parameters` in their order.

    A rule predicts each trial's perturbation, in units of the experiment's largest. It then learns
    from its error: the perturbation less the prediction, or in a clamp the error that is imposed.
    """

    Parameters: ClassVar[type[Settings]]
    """Their bounds are those of a fit."""
    memory_size: ClassVar[int]
    logarithmic: ClassVar[tuple[str, ...]] = ()
    """The parameters that are searched on a log scale."""
    ordered: ClassVar[tuple[tuple[str, str], ...]] = ()
    """Pairs of parameters of which a fit keeps the first the smaller."""
    needs: ClassVar[dict[str, str]] = {}
    """A parameter that has no effect when another is at its least, with that other."""
    is_smooth: ClassVar[bool] = True
    """Whether its predictions change smoothly with its parameters."""

    @staticmethod
    def begin(memory: NDArray, parameters: NDArray) -> None:
        raise NotImplementedError

    @staticmethod
    def predict(memory: NDArray, parameters: NDArray, cue: float) -> float:
        raise NotImplementedError

    @staticmethod
    def learn(memory: NDArray, parameters: NDArray, error: float) -> None:
        raise NotImplementedError
