"""Idealised movements."""

from typing import Any

from sensorimotor.core.jit import formula


@formula
def minimum_jerk(time: float, duration: float) -> tuple[float, float, float]:
    """The share of a reach done by `time`, with its two derivatives (Flash & Hogan 1985)."""
    phase = min(max(time / duration, 0.0), 1.0)
    share = phase**3 * (10 - 15 * phase + 6 * phase**2)
    rate = 30 * phase**2 * (1 - phase) ** 2 / duration
    return share, rate, 60 * phase * (1 - phase) * (1 - 2 * phase) / duration**2


@formula
def quintic(
    time: float, duration: float, distance: float, first_speed: float, last_speed: float
) -> float:
    """How far a minimum-jerk movement that starts or ends at a speed has gone, up to its end."""
    phase = min(max(time / duration, 0.0), 1.0)
    leaving = phase * (1 - phase) ** 3 * (1 + 3 * phase)
    arriving = phase**3 * (1 - phase) * (3 * phase - 4)
    from_speeds = duration * (first_speed * leaving + last_speed * arriving)
    return distance * minimum_jerk(time, duration)[0] + from_speeds


@formula
def quintic_acceleration(
    time: float, duration: float, distance: float, first_speed: float
) -> float:
    """That of a `quintic` which ends at rest."""
    phase = min(max(time / duration, 0.0), 1.0)
    leaving = 12 * phase * (1 - phase) * (5 * phase - 3) / duration
    return distance * minimum_jerk(time, duration)[2] + first_speed * leaving


def quintic_jerk(duration: Any, distance: Any, speed: Any) -> Any:
    """The integral of the squared jerk of a `quintic` that is at rest at one end."""
    sweep = speed * duration
    return (720 * distance**2 - 720 * distance * sweep + 192 * sweep**2) / duration**5
