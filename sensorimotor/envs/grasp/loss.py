"""The thesis's loss (section 4.5): accurate object motion with little force. Scales are ours."""

import math
from typing import Any

import numpy as np

from sensorimotor.core.jit import formula

HEIGHT_SCALE = 0.05
SLIP_SCALE = 0.02
TILT_SCALE = math.radians(45)
"""Errors of these sizes are each as bad as dropping the cylinder, which costs 1."""
EFFORT_WEIGHT = 0.001
"""For each N^2 s of the tips' forces."""
TOUCH_TOLERANCE = 0.005
"""Some part of a 10 mm pad must lie on the line round the cylinder's middle."""


@formula
def motion_cost(height_error: Any, slip: Any, tilt: Any) -> Any:
    cost = (height_error / HEIGHT_SCALE) ** 2 + (slip / SLIP_SCALE) ** 2 + (tilt / TILT_SCALE) ** 2
    return np.minimum(cost, 1.0)


@formula
def touch_cost(thumb: Any, finger: Any) -> Any:
    """A step: 0 if both pads are on the line, and 1 otherwise."""
    return 1.0 * (np.maximum(np.abs(thumb), np.abs(finger)) > TOUCH_TOLERANCE)
