"""The limit of learning: a controller that is told the field."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.controllers.base import Privileged
from sensorimotor.controllers.reaching.impedance import Impedance, cancel
from sensorimotor.core.errors import InputError
from sensorimotor.core.function_copies import copy_functions
from sensorimotor.core.jit import kernel
from sensorimotor.physics.manipulandum import viscous_force
from sensorimotor.physics.planar import plus


class Oracle(Impedance, Privileged):
    """`impedance`, which also cancels the true field along its plan. It sees hidden state."""

    mind_shapes = Impedance.mind_shapes | {
        "hand_field": (2, 2),
        "joint_field": (2, 2),
        "extra_force": (2,),
    }

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self._functions: dict[int, Any] = {}
        self._is_told = False

    def reveal(self, mask: NDArray, states: NDArray, conditions: NDArray) -> None:
        for name in ("hand_field", "joint_field", "extra_force"):
            self.minds[name][mask] = states[name][mask]
        self._is_told = True
        for subject in np.flatnonzero(mask).tolist():
            self._functions.pop(subject, None)
            if callable(conditions[subject].field):
                self._functions[subject] = copy_functions(conditions[subject]).field

    def decide(self, actions: NDArray) -> None:
        if not self._is_told:
            raise InputError("the oracle is told the truth only by compare, show and as_policy")
        super().decide(actions)
        for subject, field in self._functions.items():
            mind, time = self.minds[subject], (self.steps[subject] + 0.5) * self.model.dt
            mind.extra_force = field(np.array(mind.position), np.array(mind.velocity), time)
        _cancel_true_field(self.active, self.minds, actions)


@kernel
def _cancel_true_field(active: NDArray, minds: NDArray, actions: NDArray) -> None:
    for subject in range(len(active)):
        if active[subject]:
            mind = minds[subject]
            viscous = viscous_force(mind, mind.velocity, mind.arm_pose, mind.joint_velocities)
            cancel(actions[subject], mind, plus(viscous, mind.extra_force))
