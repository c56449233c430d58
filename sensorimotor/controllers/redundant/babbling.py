"""Random movements of the arm, as its owner senses them."""

from contextlib import closing
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensorimotor.envs.batch import Batch
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.envs.redundant_reach.task import RedundantReach

_MOVES_IN_A_BOUT = 20
_STEPS_IN_A_MOVE = 2


class Babble(NamedTuple):
    """A row for each movement. The posture and the tip are those halfway through it."""

    postures: NDArray
    tips: NDArray
    rotations: NDArray
    displacements: NDArray


def babble(model: NominalModel, movements: int, generator: np.random.Generator) -> Babble:
    """Bouts of twitches from random postures, in plain view, with no tool and no clamp.

    They are slow enough for delays not to matter. Only the observations are kept.
    """
    task = RedundantReach(
        joints=model.action_size,
        motor_noise=model.motor_noise,
        vision_noise=model.sensors["tip"].noise,
        proprioception_noise=model.sensors["joint_angles"].noise,
        target=(3, 3),
    )
    bouts = -(-movements // _MOVES_IN_A_BOUT)
    with closing(Batch(task, bouts, "compiled", workers=1)) as arms:
        arms.seed(int(generator.integers(2**62)))
        observations, truths = arms.blank()
        arms.begin(np.arange(bouts), None, observations, truths)
        sensed = [observations]
        for twitch in generator.uniform(-1, 1, (_MOVES_IN_A_BOUT, bouts, model.action_size)):
            sensed.append([arms.step(twitch) for _ in range(_STEPS_IN_A_MOVE)][-1].observations)
    before, after = (np.concatenate(part, dtype=float) for part in (sensed[:-1], sensed[1:]))
    places = model.slices["joint_angles"], model.slices["tip"]
    parts = (
        each[:movements, place]
        for each in ((before + after) / 2, after - before)
        for place in places
    )
    return Babble(*map(np.ascontiguousarray, parts))
