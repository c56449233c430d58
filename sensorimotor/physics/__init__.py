"""Bodies in motion: the PyBullet facade, the arm, the hand and whiskers. No tasks, no rewards."""

lazy from sensorimotor.physics.texture import Texture
lazy from sensorimotor.physics.whiskered_robot import WhiskeredRobot
lazy from sensorimotor.physics.whiskers.array import Contact, Reading, WhiskerArray
lazy from sensorimotor.physics.whiskers.localisation import estimate_contact
lazy from sensorimotor.physics.whiskers.presets import Preset, whisker_preset
lazy from sensorimotor.physics.whiskers.whisker import Whisker

__all__ = [
    "Contact",
    "Preset",
    "Reading",
    "Texture",
    "Whisker",
    "WhiskerArray",
    "WhiskeredRobot",
    "estimate_contact",
    "whisker_preset",
]
