"""Regenerate the URDF files after a change to a body's dimensions."""

from sensorimotor.assets import (
    catcher,
    finger,
    get_urdf_directory,
    hand,
    manipulandum,
    redundant_arm,
    whiskered_robot,
)
from sensorimotor.assets.urdf import DIALECTS

BODIES = (
    manipulandum.arm_urdf(),
    manipulandum.robot_urdf(),
    hand.hand_urdf(),
    finger.finger_urdf(),
    whiskered_robot.robot_urdf(),
    redundant_arm.arm_urdf(),
    catcher.catcher_urdf(),
)

if __name__ == "__main__":
    for body in BODIES:
        for dialect in DIALECTS:
            path = get_urdf_directory(dialect) / f"{body.name}.urdf"
            path.write_text(body.text(dialect), encoding="utf-8")
