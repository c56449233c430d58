"""The rules by name, and the loops that run them: on the arm's trials, or on a schedule alone."""

from collections.abc import Callable
from typing import NamedTuple

from numpy.typing import NDArray

from sensorimotor.controllers.adaptation.context import Context
from sensorimotor.controllers.adaptation.linear import Kalman, SingleRate, TwoRate
from sensorimotor.controllers.adaptation.rule import Rule
from sensorimotor.core.jit import for_each_class, formula, kernel

RULES: dict[str, type[Rule]] = {
    "single-rate": SingleRate,
    "two-rate": TwoRate,
    "kalman": Kalman,
    "context": Context,
}


class Loops(NamedTuple):
    begin: Callable[..., None]
    predict: Callable[..., None]
    learn: Callable[..., None]
    """These three are for some rows of an array of memories."""
    follow: Callable[..., None]
    """Fill in the prediction for each trial of a schedule."""
    follow_formula: Callable[..., None]


@for_each_class
def loops_for(rule: type[Rule]) -> Loops:
    begin, predict, learn = rule.begin, rule.predict, rule.learn

    def begin_all(memories: NDArray, parameters: NDArray) -> None:
        for memory in memories:
            begin(memory, parameters)

    def predict_some(
        rows: NDArray, memories: NDArray, parameters: NDArray, cues: NDArray, out: NDArray
    ) -> None:
        for row in rows:
            out[row] = predict(memories[row], parameters, cues[row])

    def learn_some(rows: NDArray, memories: NDArray, parameters: NDArray, errors: NDArray) -> None:
        for row in rows:
            learn(memories[row], parameters, errors[row])

    def follow(schedule: NDArray, memory: NDArray, parameters: NDArray, out: NDArray) -> None:
        """The schedule's rows are the perturbation, 0 in a clamp and else 1, and the cue.

        In a clamp, the perturbation is the error that is imposed.
        """
        memory[:] = 0.0
        begin(memory, parameters)
        for trial in range(len(out)):
            out[trial] = prediction = predict(memory, parameters, schedule[2, trial])
            learn(memory, parameters, schedule[0, trial] - prediction * schedule[1, trial])

    compiled = [kernel(each, owner=rule) for each in (begin_all, predict_some, learn_some, follow)]
    return Loops(compiled[0], compiled[1], compiled[2], compiled[3], formula(follow))
