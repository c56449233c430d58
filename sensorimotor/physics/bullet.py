"""A private PyBullet client that prints nothing and cannot take the process down."""

import ctypes
import math
import os
import subprocess
import sys
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.assets import urdf_path
from sensorimotor.assets.urdf import Colour, Dialect, Urdf
from sensorimotor.core.errors import InputError
from sensorimotor.core.settings import check_count
from sensorimotor.physics.constants import GRAVITY
from sensorimotor.physics.spatial import Vector3, plus_times, times

_FIELD_OF_VIEW = 40


@contextmanager
def _silenced(descriptor: int) -> Iterator[None]:
    """Discard what Bullet's C code writes to a file descriptor."""
    original = os.dup(descriptor)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), descriptor)
            yield
    finally:
        if os.name == "posix":
            ctypes.CDLL(None).fflush(None)
        os.dup2(original, descriptor)
        os.close(original)


with _silenced(2):
    import pybullet

# Without the second, a wheel has flat sides.
_LOAD_FLAGS = pybullet.URDF_USE_INERTIA_FROM_FILE | pybullet.URDF_USE_IMPLICIT_CYLINDER


@dataclass(frozen=True)
class Camera:
    """Where a scene is seen from. Yaw and pitch are in degrees, as PyBullet takes them."""

    target: tuple[float, float, float]
    distance: float
    yaw: float
    pitch: float
    width: int = 640
    height: int = 480


class Client:
    """One physics world. Every call names the client, so it never touches another."""

    def __init__(self, time_step: float, render_mode: str | None = None) -> None:
        self.time_step = time_step
        window = render_mode == "human"
        self.is_sketch = render_mode is None
        """Round shapes take far longer to prepare for drawing than to simulate."""
        self.dialect: Dialect = "sketches" if self.is_sketch else "bullet"
        self.id: int = _open_window() if window else pybullet.connect(pybullet.DIRECT)
        self.close = weakref.finalize(self, _disconnect, self.id, window)
        self.clear()

    def call(self, function: str, *arguments: Any, **keywords: Any) -> Any:
        """Call a PyBullet function on this client."""
        return getattr(pybullet, function)(*arguments, **keywords, physicsClientId=self.id)

    def clear(self) -> None:
        """Empty the world. Unlike `removeBody`, this also frees the shapes."""
        self.call("resetSimulation")
        self.call("setGravity", 0, 0, -GRAVITY)
        self.call(
            "setPhysicsEngineParameter",
            fixedTimeStep=self.time_step,
            deterministicOverlappingPairs=1,
        )

    def set_time_step(self, time_step: float) -> None:
        if time_step != self.time_step:
            self.time_step = time_step
            pybullet.setTimeStep(time_step, self.id)

    def solve_directly(self) -> None:
        """The default solver iterates, and leaves the motors of a chain short of their speeds."""
        with _silenced(1):
            solver = pybullet.CONSTRAINT_SOLVER_LCP_DANTZIG
            self.call("setPhysicsEngineParameter", constraintSolverType=solver)

    def load(self, name: str, position: Sequence[float], floating: bool = False) -> int:
        return load_body(self.id, urdf_path(name, self.dialect), position, floating)

    def build(self, urdf: Urdf, position: Sequence[float]) -> int:
        """Load a fixed body whose shape depends on settings. It does not collide with itself."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "body.urdf")
            path.write_text(urdf.text(self.dialect), encoding="utf-8")
            return load_body(self.id, str(path), position, floating=False, touches_itself=False)

    def set_joints(self, body: int, angles: Sequence[float], velocities: Sequence[float]) -> None:
        for joint, (angle, velocity) in enumerate(zip(angles, velocities, strict=True)):
            pybullet.resetJointState(body, joint, angle, velocity, self.id)

    def add_prop(self, shape: str, colour: Colour, position: Sequence[float], **size: Any) -> int:
        """A `box`, `sphere` or `cylinder` that is drawn and touches nothing."""
        kind = getattr(pybullet, f"GEOM_{shape.upper()}")
        visual = self.call("createVisualShape", kind, rgbaColor=colour, **size)
        return self.call("createMultiBody", baseVisualShapeIndex=visual, basePosition=position)

    def move(self, body: int, position: Sequence[float]) -> None:
        self.call("resetBasePositionAndOrientation", body, position, (0, 0, 0, 1))

    def photograph(self, camera: Camera) -> NDArray[np.uint8]:
        view = pybullet.computeViewMatrixFromYawPitchRoll(
            camera.target, camera.distance, camera.yaw, camera.pitch, 0, 2
        )
        lens = pybullet.computeProjectionMatrixFOV(
            _FIELD_OF_VIEW, camera.width / camera.height, camera.distance / 20, camera.distance * 20
        )
        pixels = self.call(
            "getCameraImage",
            camera.width,
            camera.height,
            view,
            lens,
            lightDirection=(0.4, -0.6, 1.5),
            renderer=pybullet.ER_TINY_RENDERER,
            flags=pybullet.ER_NO_SEGMENTATION_MASK,
        )[2]
        # A PyBullet that was built without NumPy returns a flat tuple.
        return np.array(pixels, np.uint8).reshape(camera.height, camera.width, 4)[..., :3].copy()

    def aim_window(self, camera: Camera) -> None:
        # The window's field of view is a right angle, so it stands closer to show the same.
        distance = camera.distance * math.tan(math.radians(_FIELD_OF_VIEW / 2)) * 1.1
        self.call("resetDebugVisualizerCamera", distance, camera.yaw, camera.pitch, camera.target)

    def poses(self) -> list[Any]:
        """The position and orientation of every body's base."""
        return [self.call("getBasePositionAndOrientation", body) for body in bodies_in(self.id)]

    def restore(self, snapshot: bytes) -> None:
        """Return to the `snapshot_of` a world with the same bodies."""
        with tempfile.TemporaryDirectory() as folder, _silenced(1):
            path = Path(folder, "world.bullet")
            path.write_bytes(snapshot)
            self.call("restoreState", fileName=str(path))


def load_body(
    client_id: int,
    path: str,
    position: Sequence[float],
    floating: bool,
    touches_itself: bool = True,
) -> int:
    """Load one of our bodies, with its joints free of PyBullet's defaults."""
    where = {"physicsClientId": client_id}
    flags = _LOAD_FLAGS | pybullet.URDF_USE_SELF_COLLISION * touches_itself
    body = pybullet.loadURDF(path, position, useFixedBase=not floating, flags=flags, **where)
    # By default, links are damped, speeds are clamped and a motor holds every joint still.
    pybullet.changeDynamics(
        body, -1, linearDamping=0, angularDamping=0, maxJointVelocity=1e9, **where
    )
    for joint in range(pybullet.getNumJoints(body, client_id)):
        pybullet.setJointMotorControl2(body, joint, pybullet.VELOCITY_CONTROL, force=0, **where)
    return body


def check_client(client_id: Any) -> None:
    if not isinstance(client_id, int | np.integer) or not pybullet.isConnected(client_id):
        raise InputError(f"client_id={client_id!r} is not the id of a connected PyBullet client")


def bodies_in(client_id: int) -> list[int]:
    count = pybullet.getNumBodies(client_id)
    return [pybullet.getBodyUniqueId(index, client_id) for index in range(count)]


def check_link(client_id: Any, body: Any, link: Any) -> None:
    """Refuse a client, a body or a link that does not exist."""
    check_client(client_id)
    if not isinstance(body, int | np.integer) or body not in bodies_in(client_id):
        raise InputError(f"PyBullet client {client_id} has no body {body!r}")
    check_count(f"the link of body {body}", link, -1, pybullet.getNumJoints(body, client_id) - 1)


def force_on(link: tuple[int, int], contact: Any) -> Vector3:
    """The force of a contact point on a body's link, or zero if the link has no part in it.

    Ask for all the world's points: asked for one body's, PyBullet may swap the two sides of a
    contact without turning its friction round.
    """
    sign = (link == (contact[1], contact[3])) - (link == (contact[2], contact[4]))
    friction = plus_times(times(contact[10], contact[11]), contact[12], contact[13])
    return times(sign, plus_times(friction, contact[9], contact[7]))


def snapshot_of(client_id: int) -> bytes:
    """The state and the shapes of every body, with the solver's contact points."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "world.bullet")
        pybullet.saveBullet(str(path), client_id)
        return path.read_bytes()


def _open_window() -> int:
    # PyBullet aborts the process if it cannot open a window, so another process tries first.
    probe = "import pybullet; pybullet.connect(pybullet.GUI); pybullet.disconnect()"
    if subprocess.run([sys.executable, "-c", probe], capture_output=True).returncode:
        raise InputError("cannot open a window: no display; use rgb_array or --video instead")
    try:
        with _silenced(1):
            client_id = pybullet.connect(pybullet.GUI)
            pybullet.configureDebugVisualizer(pybullet.COV_ENABLE_GUI, 0, physicsClientId=client_id)
            return client_id
    except pybullet.error as error:
        raise InputError(
            "PyBullet allows one window in a process; close the other first"
        ) from error


def _disconnect(client_id: int, window: bool) -> None:
    if not pybullet.isConnected(client_id):
        return
    if window:
        with _silenced(1):
            pybullet.disconnect(client_id)
    else:
        pybullet.disconnect(client_id)
