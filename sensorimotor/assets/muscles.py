"""Six muscles of the arm, with constant moment arms. The values are ours, of the usual sizes."""

from typing import NamedTuple


class Muscle(NamedTuple):
    max_force: float
    optimal_length: float
    shoulder_lever: float
    elbow_lever: float
    """Positive if it flexes the joint."""


MUSCLES = {
    "shoulder flexor": Muscle(800.0, 0.15, 0.04, 0.0),
    "shoulder extensor": Muscle(800.0, 0.15, -0.04, 0.0),
    "elbow flexor": Muscle(700.0, 0.10, 0.0, 0.025),
    "elbow extensor": Muscle(700.0, 0.10, 0.0, -0.025),
    "two-joint flexor": Muscle(400.0, 0.18, 0.028, 0.03),
    "two-joint extensor": Muscle(400.0, 0.18, -0.028, -0.03),
}
MIDDLE_LENGTH = 0.8
"""Of each, over its optimal length, in the middle workspace. Stretched, it pulls harder."""
FORCE_LENGTH_WIDTH = 0.56
MAX_SHORTENING = 10.0
"""Optimal lengths a second."""
HILL_CURVATURE = 0.25
ECCENTRIC_GAIN = 0.5
"""The most by which lengthening raises the force, as a share."""
ACTIVATION_TIME, RELAXATION_TIME = 0.015, 0.05
JOINT_VISCOSITY = 0.1
"""N m s/rad, of the joints themselves."""
