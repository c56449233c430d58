"""The part of a PyBullet world that is near a link, kept up to date as scenery."""

import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import kernel
from sensorimotor.physics import solids
from sensorimotor.physics.bullet import bodies_in, pybullet
from sensorimotor.physics.bullet_shapes import Link, SavedShapes, is_maximal
from sensorimotor.physics.scenery import FRAME, MOUNT, Scenery, move_to, put_at
from sensorimotor.physics.spatial import Vector3, length, minus, pose_in, times, triple

JUMP_SPEED = 20.0
"""A link that moves faster than this, and further than the reach, was placed there."""

_IDENTITY_KEY = "sensorimotor.identity"
_STALE = "stale"


class Surroundings:
    """The mount is the centre of mass of the `host` link. Other links of its body are left out."""

    def __init__(self, client_id: int, host: Link, reach: float) -> None:
        self.client_id, self._reach = client_id, reach
        self.links = [host]
        """The link of each frame."""
        self.scenery = Scenery(np.zeros(1, FRAME), *solids.joined([]))
        self._host_identity = self._identify(host[0])
        self._nearby: Any = _STALE
        self._identities: list[tuple[int, bytes | None]] = []
        """Of each nearby body."""
        self._saved: SavedShapes | None = None
        self._saved_identities: set[bytes] = set()
        self._solids: dict[tuple[bytes, int], solids.Solid] = {}
        self._textures: dict[bytes, Sequence[float]] = {}
        self._frame_keys: list[tuple[bytes, int]] = []
        self._scanned_world: Any = _STALE
        self._hidden_poses: dict[Link, tuple[float, ...]] = {}
        """Of the links of maximal-coordinate bodies, which only a saved world has."""

    def follow(self, duration: float, travels: bool = True) -> tuple[bool, bool]:
        """Take the links' poses as the ends of a step, or else as where they have been put.

        Returns whether the mount jumped, and whether anything else has jumped or appeared.
        """
        client, host = self.client_id, self.links[MOUNT]
        if self._identity_of(host[0]) != self._host_identity:
            raise InputError(f"body {host[0]}, which carries the whiskers, has been removed")
        poses = self._pose_of(host)
        travel = max(self._reach, JUMP_SPEED * duration)
        span, (x, y, z) = self._reach + 2 * travel, poses[:3]
        nearby = pybullet.getOverlappingObjects(
            (x - span, y - span, z - span), (x + span, y + span, z + span), client
        )
        nearby = self._add_hidden_links(nearby or (), must_scan=not travels)
        has_changed = nearby != self._nearby
        for body, identity in self._identities:
            has_changed = has_changed or self._identity_of(body) != identity
        has_changed = has_changed and self._rebuild(nearby)
        for link in self.links[1:]:
            poses += self._pose_of(link)
        fault, mount_jumped, other_jumped = _follow(
            self.scenery.frames, np.array(poses), travel * travels
        )
        if fault >= 0:
            raise InputError(f"the pose of body {self.links[fault][0]} is not finite")
        return mount_jumped, other_jumped or has_changed

    def _add_hidden_links(self, nearby: tuple[Link, ...], must_scan: bool) -> tuple[Link, ...]:
        """Return `nearby` with the links that the overlap query misses, and read their poses."""
        client = self.client_id
        world = pybullet.getNumBodies(client), nearby
        if self._hidden_poses:
            self._save_world()
        elif must_scan or world != self._scanned_world:
            maximal_bodies = [body for body in bodies_in(client) if is_maximal(client, body)]
            if not self._saved_identities.issuperset(map(self._identify, maximal_bodies)):
                self._save_world()
        self._scanned_world = world
        return (*nearby, *self._hidden_poses) if self._hidden_poses else nearby

    def _save_world(self) -> SavedShapes:
        self._saved = saved = SavedShapes(self.client_id)
        self._saved_identities = known = set(map(self._identify, bodies_in(self.client_id)))
        self._solids = {k: v for k, v in self._solids.items() if k[0] in known}
        self._textures = {k: v for k, v in self._textures.items() if k in known}
        host_body = self.links[MOUNT][0]
        self._hidden_poses = {
            link: saved.get_pose(link) for link in saved.hidden_links if link[0] != host_body
        }
        return saved

    def push_back(self) -> None:
        """Give the impulses on the frames to their links, over the world's next step."""
        client, in_world = self.client_id, pybullet.WORLD_FRAME
        for index, (body, link) in enumerate(self.links):
            if link < 0 and not pybullet.getDynamicsInfo(body, link, client)[0]:
                continue  # a fixed base
            point, linear, angular = _impulse_on(self.scenery.frames, index)
            if any(linear) or any(angular):
                rate = 1 / pybullet.getPhysicsEngineParameters(client)["fixedTimeStep"]
                pybullet.applyExternalForce(
                    body, link, times(rate, linear), point, in_world, client
                )
                pybullet.applyExternalTorque(body, link, times(rate, angular), in_world, client)

    def set_texture(self, body: int, texture: Sequence[float]) -> None:
        """`texture` has a `Texture`'s values, in order."""
        self._textures[self._identify(body)] = texture
        self._nearby = _STALE

    def link_of(self, shape: int) -> Link:
        return self.links[int(self.scenery.shapes["frame"][shape])]

    def _pose_of(self, link: Link) -> tuple[float, ...]:
        body, index = link
        if link in self._hidden_poses:
            return self._hidden_poses[link]
        if index < 0:
            position, turn = pybullet.getBasePositionAndOrientation(body, self.client_id)
        else:
            position, turn = pybullet.getLinkState(body, index, 0, 1, self.client_id)[:2]
        return position + turn

    def _identity_of(self, body: int) -> Any:
        """PyBullet gives a removed body's id to the next one, but not the data that it carried."""
        handle = pybullet.getUserDataId(body, _IDENTITY_KEY, -1, -1, self.client_id)
        return None if handle < 0 else pybullet.getUserData(handle, self.client_id)

    def _identify(self, body: int) -> bytes:
        if self._identity_of(body) is None:
            pybullet.addUserData(
                body, _IDENTITY_KEY, uuid.uuid4().hex, physicsClientId=self.client_id
            )
        if (
            self._identity_of(body) is None
        ):  # the client has not heard of it, as with batchPositions
            pybullet.syncBodyInfo(self.client_id)
            pybullet.syncUserData(physicsClientId=self.client_id)
        return self._identity_of(body)

    def _solid_of(self, link: Link, identity: bytes) -> solids.Solid:
        if (identity, link[1]) not in self._solids:
            is_saved = identity in self._saved_identities
            saved = self._saved if self._saved and is_saved else self._save_world()
            self._solids[identity, link[1]] = saved.solid(link)
        return self._solids[identity, link[1]]

    def _rebuild(self, nearby: Any) -> bool:
        """Returns whether there are now other shapes."""
        host, old = self.links[MOUNT], self.scenery.frames
        others = sorted(link for link in nearby if link[0] != host[0])
        identities = {body: self._identify(body) for body, _ in others}
        found = {link: self._solid_of(link, identities[link[0]]) for link in others}
        found = {link: solid for link, solid in found.items() if len(solid.shapes)}
        keys = [(identities[body], index) for body, index in found]
        is_same = keys == self._frame_keys and self._nearby != _STALE
        self._nearby, self._identities = nearby, list(identities.items())
        if is_same:
            return False
        last_poses = dict(zip(self._frame_keys, old["end"][1:], strict=True))
        frames = np.zeros(1 + len(found), FRAME)
        frames[MOUNT] = old[MOUNT]
        shapes, faces = solids.joined(list(found.values()))
        shapes["frame"] = np.repeat(range(1, len(frames)), [len(s.shapes) for s in found.values()])
        for row, (key, link) in enumerate(zip(keys, found, strict=True), start=1):
            own = found[link].shapes
            frames["end"][row] = last_poses.get(key, self._pose_of(link))
            frames["extent"][row] = (np.linalg.norm(own["centre"], axis=1) + own["extent"]).max()
            if key[0] in self._textures:
                shapes["texture"][shapes["frame"] == row] = self._textures[key[0]]
        self.scenery, self.links = Scenery(frames, shapes, faces), [host, *found]
        self._frame_keys = keys
        return True


@kernel
def _impulse_on(frames: NDArray, index: int) -> tuple[Vector3, Vector3, Vector3]:
    frame = frames[index]
    return triple(frame.end), triple(frame.impulse), triple(frame.angular_impulse)


@kernel
def _follow(frames: NDArray, poses: NDArray, travel: float) -> tuple[int, bool, bool]:
    """Returns a frame whose pose is not finite, or -1, and whether the mount and another jumped."""
    mount_jumped = other_jumped = False
    for index in range(len(frames)):
        values = poses[7 * index : 7 * index + 7]
        if not np.isfinite(values.sum()):
            return index, False, False
        pose = pose_in(values)
        if length(minus(pose[0], frames[index].end)) < travel:
            move_to(frames[index], pose)
        else:
            put_at(frames[index], pose)
            mount_jumped |= index == MOUNT
            other_jumped |= index != MOUNT
    return -1, mount_jumped, other_jumped
