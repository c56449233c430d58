"""How well the target is seen and the eyes' position is sensed (Schlicht 2007, section 3.2.5).

The environment draws its errors from these formulas, and an observer may know them. Gaze is in
radians from straight ahead, positive towards the target.
"""

import math

from sensorimotor.core.jit import formula

TARGET_AZIMUTH = math.radians(40)
GAZE_PRIOR_SD = math.radians(10)
SIZE_SHARE = 1 / 3
"""The SD of a seen size, as a share of that of a seen location. It is ours."""


@formula
def visual_sd(gaze: float, floor: float, growth: float) -> float:
    """Acuity falls linearly with the target's eccentricity (equation 3.1)."""
    return floor + growth * abs(TARGET_AZIMUTH - gaze)


@formula
def eye_signal_sd(gaze: float, floor: float, growth: float) -> float:
    """Noise in the sense of eye position grows with the effort of holding the eyes aside."""
    return floor + growth * abs(gaze)


@formula
def eye_offset(gaze: float, metres_per_radian: float) -> float:
    """What must be added to a location in eye coordinates to put it in the head's."""
    return metres_per_radian * (gaze - TARGET_AZIMUTH)
