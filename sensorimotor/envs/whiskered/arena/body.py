"""How the robot takes its commands, on either engine."""

import math

from sensorimotor.assets.whiskered_robot import MAX_HEAD_ANGLE
from sensorimotor.core.jit import Record, formula
from sensorimotor.physics import wheels
from sensorimotor.physics.spatial import Vector3
from sensorimotor.physics.whiskers.embedded import Embedding
from sensorimotor.physics.whiskers.presets import whisker_preset

WHISKERS = Embedding(whisker_preset("robot"))
COUNT = len(WHISKERS.preset.whiskers)
TOP_SPEED, TOP_TURN_RATE = 0.3, 2.0
WHISK_RANGE = math.radians(60)


@formula
def obey(state: Record, duration: float) -> Vector3:
    """Aim the whiskers, and return the goals of the wheels and the neck."""
    command = state.command
    for whisker in range(COUNT):
        state.whisker_targets[whisker] = WHISK_RANGE * command[3 + 2 * whisker // COUNT]
    head_angle = MAX_HEAD_ANGLE * min(max(command[2], -1.0), 1.0)
    speed, turn_rate = TOP_SPEED * command[0], TOP_TURN_RATE * command[1]
    return wheels.motor_goals(state, speed, turn_rate, head_angle, duration)
