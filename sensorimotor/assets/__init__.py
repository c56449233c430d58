"""The bodies' dimensions, and the URDF files that are generated from them."""

from functools import cache
from pathlib import Path

from sensorimotor.core.errors import unknown_name
lazy from sensorimotor.assets.urdf import Dialect

FOLDER = Path(__file__).parent


@cache
def urdf_path(name: str, dialect: Dialect = "standard") -> str:
    """The URDF file of a body, for `pybullet.loadURDF` or, by default, any other URDF reader."""
    names = sorted(path.stem for path in FOLDER.glob("*.urdf"))
    if name not in names:
        raise unknown_name("body", name, names)
    return str(get_urdf_directory(dialect) / f"{name}.urdf")


def get_urdf_directory(dialect: Dialect) -> Path:
    return FOLDER if dialect == "standard" else FOLDER / dialect


def agent_path(name: str) -> Path:
    """The file of an agent that comes with the package."""
    return FOLDER / "agents" / name
