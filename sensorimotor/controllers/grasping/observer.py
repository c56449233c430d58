"""Where is the target? Vision, touch and memory, across uncertain changes of coordinates.

Schlicht 2007, section 3.2.6. Locations are along the grip axis. With a||b for ab/(a+b), the
variance in head coordinates is, for memory M, vision V, touch H and eye position P (now) and P':

    stored in eye coordinates:   M || V || (H + P') + P
    stored in head coordinates:  M || (V + P) || H

and a hidden target has no V.
"""

from collections.abc import Mapping
from typing import NamedTuple

from sensorimotor.controllers.gaussian import Gaussian
from sensorimotor.envs.grasp import eyes

LEAST_VARIANCE = 1e-14
"""Added to variances, so that two noiseless cues can still be fused."""


class Look(NamedTuple):
    """What is sensed as a trial begins. What is hidden is `None`."""

    eye_position: float
    seen_target: float | None = None
    seen_hand: float | None = None
    felt_hand: float = 0.0


def gaze_belief(signal: float, sensing: Mapping[str, float]) -> Gaussian:
    """A prior that the eyes look straight ahead pulls the estimate that way (figure 3.3)."""
    sd = eyes.eye_signal_sd(signal, sensing["eye_sd"], sensing["eye_growth"])
    return Gaussian(0.0, eyes.GAZE_PRIOR_SD**2).fused(Gaussian(signal, sd**2))


class TargetObserver:
    """One subject's belief about the target. `sensing` is the task's account of its own noise."""

    def __init__(
        self, sensing: Mapping[str, float], storage: str, memory_sd: float, accumulate: bool
    ) -> None:
        self._sensing, self._in_eye, self._accumulate = sensing, storage == "eye", accumulate
        self._memory = Gaussian(0.0, memory_sd**2)
        self._last_touch: Gaussian | None = None

    def locate(self, look: Look) -> Gaussian:
        """The belief, in head coordinates, that a reach is planned from."""
        self.gaze = gaze_belief(look.eye_position, self._sensing)
        # Acuity depends on where the eyes are, and not on where they usually are.
        self.visual_sd = eyes.visual_sd(
            look.eye_position, self._sensing["visual_sd"], self._sensing["visual_growth"]
        )
        self._to_head = to_head = self._transformation(look)
        belief = self._memory.fused(self._last_touch) if self._last_touch else self._memory
        if look.seen_target is not None:
            # Written in head coordinates either way. Only the point at which P enters differs.
            variance = (
                self.visual_sd**2 + LEAST_VARIANCE + (0 if self._in_eye else to_head.variance)
            )
            belief = belief.fused(Gaussian(look.seen_target + to_head.mean, variance))
        return belief.blurred(to_head.variance) if self._in_eye else belief

    def _transformation(self, look: Look) -> Gaussian:
        """What to add to a location in eye coordinates. A hand both seen and felt tells it too."""
        scale = self._sensing["metres_per_eye_radian"]
        belief = Gaussian(eyes.eye_offset(self.gaze.mean, scale), scale**2 * self.gaze.variance)
        if look.seen_hand is None:
            return belief
        return belief.fused(
            Gaussian(look.felt_hand - look.seen_hand, self.visual_sd**2 + LEAST_VARIANCE)
        )

    def touch(self, felt_location: float) -> None:
        """Remember a touch, which is felt in head coordinates, for later trials."""
        if self._accumulate and self._last_touch:
            self._memory = self._memory.fused(self._last_touch)
        felt = Gaussian(felt_location, self._sensing["haptic_sd"] ** 2 + LEAST_VARIANCE)
        self._last_touch = felt.blurred(self._to_head.variance) if self._in_eye else felt
