"""Whisker-seconds in a second, on one core: 18 whiskers of 20 segments, whisking into something."""

import itertools
import math

import numpy as np

from benchmarks.timing import rate

COUNT, SEGMENTS, SPACING = 18, 20, 0.01
WHISKER = {"length": 0.12, "base_radius": 7e-4, "tip_radius": 1.5e-4, "youngs_modulus": 3e9}
POLE = (0.08, 0.012, 0.005)
"""Its x, y and radius. The whiskers touch it for three quarters of each whisk."""


def whisking(dt: float, amplitude: float = 0.6) -> itertools.cycle[np.ndarray]:
    """At 2 Hz."""
    phases = np.linspace(0, math.tau, round(0.5 / dt), endpoint=False)
    return itertools.cycle(np.outer(1 - np.cos(phases), [amplitude / 2] * COUNT))


def rods(dt: str, against: str = "pole") -> float:
    """A column of whiskers against a pole, or a preset against a wall, with the world stepped."""
    import pybullet

    from sensorimotor.physics import Whisker, WhiskerArray, whisker_preset

    client, amplitude = pybullet.connect(pybullet.DIRECT), 0.6
    if against == "pole":
        whiskers, turns = [Whisker(**WHISKER)] * COUNT, None
        places = [(0, 0, SPACING * index) for index in range(COUNT)]
        shape = pybullet.createCollisionShape(pybullet.GEOM_CYLINDER, radius=POLE[2], height=1)
        pybullet.createMultiBody(0, shape, basePosition=(*POLE[:2], 0))
    else:
        (whiskers, places, turns), amplitude = whisker_preset(against), 1.0
        shape = pybullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=(1, 1, 1))
        pybullet.createMultiBody(0, shape, basePosition=(1 + whiskers[0].length, 0, 0))
    host, duration = pybullet.createMultiBody(), float(dt)
    array = WhiskerArray(
        whiskers, client_id=client, body=host, positions=places, orientations=turns
    )
    angles = whisking(duration, amplitude)

    def step() -> None:
        pybullet.stepSimulation()
        array.step(next(angles), duration)

    return rate(step, COUNT * duration)


def _chain(index: int) -> str:
    """Capsules with two sprung hinges at each joint. They touch the pole but not each other."""
    span, body = WHISKER["length"] / SEGMENTS, ""
    radii = np.linspace(WHISKER["base_radius"], WHISKER["tip_radius"], SEGMENTS)
    for segment, radius in reversed(list(enumerate(radii))):
        stiffness = WHISKER["youngs_modulus"] * math.pi * radius**4 / 4 / span
        spring = f'stiffness="{stiffness}" damping="{0.0013 * stiffness}"'
        body = (
            f'<body pos="{span * bool(segment)} 0 0"><joint axis="0 0 1" {spring}/>'
            f'<joint axis="0 1 0" {spring}/><geom type="capsule" fromto="0 0 0 {span} 0 0" '
            f'size="{radius}" density="1300" conaffinity="0" friction="0.3"/>{body}</body>'
        )
    return (
        f'<body pos="0 0 {SPACING * index}"><joint name="base{index}" axis="0 0 1" damping="0.1"/>'
        f'<inertial pos="0 0 0" mass="0.01" diaginertia="1e-4 1e-4 1e-4"/>{body}</body>'
    )


def mujoco_chains() -> float:
    import mujoco

    motors = "".join(f'<position joint="base{index}" kp="10"/>' for index in range(COUNT))
    model = mujoco.MjModel.from_xml_string(
        '<mujoco><option timestep="0.001" integrator="implicitfast" gravity="0 0 0"/><worldbody>'
        f'<geom type="cylinder" pos="{POLE[0]} {POLE[1]} 0" size="{POLE[2]} 0.5" friction="0.3"/>'
        f"{''.join(map(_chain, range(COUNT)))}</worldbody><actuator>{motors}</actuator></mujoco>"
    )
    data, angles = mujoco.MjData(model), whisking(0.001)

    def step() -> None:
        data.ctrl[:] = next(angles)
        mujoco.mj_step(model, data)

    speed = rate(step, COUNT * 0.001)
    assert not any(each.number for each in data.warning), "the chains became unstable"
    return speed
