"""The description of a planar chain of two links, which arms and fingers share."""

from collections.abc import Sequence
from typing import NamedTuple

from sensorimotor.assets.urdf import Colour, Shape, Urdf

SKIN: Colour = (0.87, 0.66, 0.53, 1)
SHIRT: Colour = (0.24, 0.42, 0.64, 1)


class Link(NamedTuple):
    mass: float
    length: float
    centre_of_mass: float
    """Distance from the link's own joint."""
    inertia: float
    """About the centre of mass."""
    lowest_angle: float
    highest_angle: float


class TwoLink(NamedTuple):
    base: tuple[float, float]
    upper: Link
    lower: Link


def add_link(urdf: Urdf, name: str, link: Link, colour: Colour, shapes: Sequence[Shape]) -> None:
    """A link that lies along x and turns about z."""
    # The inertia about the link's own axis plays no part in planar motion.
    inertia = (link.inertia / 10, link.inertia, link.inertia)
    urdf.link(name, colour, shapes, link.mass, (link.centre_of_mass, 0, 0), inertia)
