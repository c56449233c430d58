"""What the grasping subject sees and feels.

Vision, eye position and the felt location each have one error for a whole trial. Were it drawn at
every step, looking for a moment longer would average the uncertainty away.
"""

from sensorimotor.core.draws import normal
from sensorimotor.core.jit import Record, formula
from sensorimotor.envs.grasp import eyes
from sensorimotor.envs.grasp.settings import GraspSettings
from sensorimotor.envs.quantities import Sensor
from sensorimotor.physics import hand
from sensorimotor.physics.spatial import rotation_of, store

FRICTION_ERROR = 0.05
"""SD of the felt friction, as a share of the true one. It is ours."""

STATE: dict[str, tuple[int, ...]] = {
    "wrist_rotation": (3,),
    **dict.fromkeys(["openings", "opening_set_points", "touch"], (2,)),
    "tip_forces": (2, 3),
    **dict.fromkeys(["eye_position", "seen_target", "seen_hand", "seen_size"], ()),
    **dict.fromkeys(["felt_location", "felt_size", "felt_friction", "slip_speed"], ()),
    **dict.fromkeys(["target_error", "hand_error", "size_error"], ()),
    **dict.fromkeys(["haptic_error", "haptic_size_error", "friction_error"], ()),
}


def sensors(settings: GraspSettings) -> list[Sensor]:
    noise, delay = settings.proprioception_noise, settings.proprioception_delay
    seen, touched = (0, settings.vision_delay), (0, settings.touch_delay)
    force = settings.touch_noise, settings.touch_delay
    return [
        Sensor("wrist_position", "m", "of the palm's centre", -1, 1, noise, delay),
        Sensor("wrist_rotation", "rad", "a rotation vector", -3.5, 3.5, 10 * noise, delay),
        Sensor("wrist_velocity", "m/s", "of the palm's centre", -5, 5, 10 * noise, delay),
        Sensor(
            "openings",
            "m",
            "of the thumb's and the finger's tip, from the midline",
            -0.15,
            0.15,
            noise,
            delay,
        ),
        Sensor(
            "opening_set_points", "m", "where the muscles pull the tips", -0.15, 0.15, noise, delay
        ),
        Sensor(
            "touch", "", "1 while the thumb, or the finger, presses the cylinder", 0, 1, *touched
        ),
        Sensor(
            "tip_forces", "N", "of the thumb, then the finger, on the cylinder", -100, 100, *force
        ),
        Sensor(
            "slip_speed", "m/s", "of the faster tip along the cylinder, in contact", 0, 5, *touched
        ),
        Sensor(
            "felt_location",
            "m",
            "of the cylinder on the grip axis; 0 until touched",
            -0.5,
            0.5,
            *touched,
        ),
        Sensor(
            "felt_size", "m", "the diameter; 0 until both tips have touched", -0.2, 0.2, *touched
        ),
        Sensor("felt_friction", "", "0 until touched", 0, 5, *touched),
        Sensor("eye_position", "rad", "the noisy signal of gaze", -4, 4),
        Sensor(
            "seen_target", "m", "on the grip axis, in eye coordinates; 0 if hidden", -2, 2, *seen
        ),
        Sensor("seen_hand", "m", "the same for the palm", -2, 2, *seen),
        Sensor("seen_size", "m", "the diameter; 0 if hidden", -0.5, 0.5, *seen),
        Sensor("target_visible", "", "1 or 0", 0, 1),
        Sensor("hand_visible", "", "1 or 0", 0, 1),
        Sensor("tilt", "rad", "of the cylinder's axis, and so of this frame", 0, 2),
        Sensor("length", "m", "of the cylinder", 0, 0.5),
        Sensor("lifting", "", "1 to lift, 0 to touch", 0, 1),
        Sensor("time", "s", "since the trial began", 0, 20),
    ]


@formula
def draw_errors(state: Record, settings: Record, key: int) -> None:
    acuity = eyes.visual_sd(state.gaze, settings.visual_sd, settings.visual_growth)
    eye_sd = eyes.eye_signal_sd(state.gaze, settings.eye_sd, settings.eye_growth)
    state.eye_position = state.gaze + eye_sd * normal(key, 0)
    state.target_error = acuity * normal(key, 1)
    state.hand_error = acuity * normal(key, 2)
    state.size_error = eyes.SIZE_SHARE * acuity * normal(key, 3) + settings.size_conflict
    state.haptic_error = settings.haptic_sd * normal(key, 4)
    state.haptic_size_error = settings.haptic_size_sd * normal(key, 5)
    state.friction_error = FRICTION_ERROR * normal(key, 6)


@formula
def look(state: Record, settings: Record) -> None:
    to_head = eyes.eye_offset(state.gaze, settings.metres_per_eye_radian)
    target, palm = state.cylinder_position[1] - to_head, state.wrist_position[1] - to_head
    state.seen_target = state.target_visible * (target + state.target_error)
    state.seen_size = state.target_visible * (2 * state.radius + state.size_error)
    state.seen_hand = state.hand_visible * (palm + state.hand_error)


@formula
def feel(state: Record) -> None:
    store(state.wrist_rotation, rotation_of(state.wrist_turn))
    store(state.opening_set_points, state.set_point[hand.OPENINGS :])
    if state.touch[0] or state.touch[1]:
        state.felt_location = state.offset + state.haptic_error
        state.felt_friction = state.friction * (1 + state.friction_error)
    if state.touch[0] and state.touch[1]:
        state.felt_size = 2 * state.radius + state.haptic_size_error
