"""The thesis's hierarchy of plans (section 4.2), and the two baselines that lack part of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field

from sensorimotor.assets.hand import MAX_OPENING, TIP_RADIUS, TIP_REACH
from sensorimotor.controllers.compiled import CompiledController
from sensorimotor.controllers.gaussian import Gaussian
from sensorimotor.controllers.grasping import approach, contacts, execution
from sensorimotor.controllers.grasping.contacts import Contacts, Loss
from sensorimotor.controllers.grasping.object_belief import ObjectBelief
from sensorimotor.controllers.grasping.observer import LEAST_VARIANCE, Look, TargetObserver
from sensorimotor.controllers.grasping.prospects import Draws, Situation, lift_loss, touch_loss
from sensorimotor.core.jit import Record
from sensorimotor.core.registry import load
from sensorimotor.core.settings import Settings, one_of
from sensorimotor.envs.grasp import eyes
from sensorimotor.envs.grasp.task import START
from sensorimotor.physics.hand import OPENINGS
from sensorimotor.physics.pinch import hand_roll

_SLIP_NOTICED = 0.005


class PlannerSettings(Settings):
    storage: Annotated[str, one_of("storage", ("eye", "head"))] = "eye"
    """The coordinates in which the target's location is remembered: `eye` or `head`."""
    memory_sd: float = Field(0.1, ge=1e-4, le=10)
    """Metres of uncertainty about the location before any cue. The thesis takes it as large."""
    accumulate: bool = False
    """Whether to remember every touch, and not only the last."""
    contact_sd: float = Field(0.0015, ge=0, le=0.02)
    """Metres of motor error that the planner expects in where a tip lands."""
    known_masses: tuple[Annotated[float, Field(ge=0.005, le=5)], ...] = ()
    """Kilograms that the object may weigh, such as empty and full. By default, anything."""
    hazard: float = Field(0.005, ge=0, le=1)
    """The chance that an object which looks the same has changed since the last trial."""
    loss: Annotated[Callable[..., Any] | None, BeforeValidator(load)] = None
    """Your own loss: a function of a `Prospect`, or its `module:name`."""


@dataclass
class Subject:
    observer: TargetObserver
    object: ObjectBelief
    location: Gaussian = Gaussian(math.nan, math.nan)  # noqa: RUF009
    contacts: Contacts = Contacts(math.nan, math.nan, math.nan)  # noqa: RUF009
    situation: Situation = Situation(math.nan, math.nan, math.nan)  # noqa: RUF009
    is_lifting: bool = True
    has_felt: bool = False


class Risk(CompiledController):
    """Plans the object's motion, then the contacts that give it, then the approach to those.

    Every choice is the one of least expected loss, under the beliefs and the motor error.
    """

    Settings: ClassVar = PlannerSettings
    task_name = "Grasp"
    mind_shapes = execution.MIND
    delays: ClassVar = {"proprioception_delay": "wrist_position", "touch_delay": "touch"}

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        settings = self.settings
        remembering = settings.storage, settings.memory_sd, settings.accumulate
        self.subjects = [
            Subject(
                TargetObserver(self.model.instructions, *remembering),
                ObjectBelief(settings.known_masses, settings.hazard),
            )
            for _ in seeds
        ]
        self._sent = np.zeros((len(seeds), self.model.max_steps + 1, len(START)))

    def decide(self, actions: NDArray) -> None:
        for index in np.flatnonzero(self.active & (self.steps == 0)):
            self._plan(self.subjects[index], self.sensed[index], self.minds[index])
            self._sent[index, 0] = START
        for index in np.flatnonzero(self.active & (self.sensed["felt_size"] != 0)):
            if not self.subjects[index].has_felt:
                self._feel(self.subjects[index], self.sensed[index], self.minds[index])
        execution.execute(
            self.active, self.steps, self.sensed, self.minds, self._sent, self.constants, actions
        )

    def _plan(self, subject: Subject, now: Record, mind: Record) -> None:
        self._look(subject, now)
        instructions, belief = self.model.instructions, subject.object
        lift = instructions["lift_height"], instructions["lift_time"]
        subject.situation = Situation(belief.radius, belief.friction, now.tilt, *lift)
        subject.is_lifting, subject.has_felt = bool(now.lifting), False
        thumb, finger, mind.grip = subject.contacts = self.choose_contacts(subject)

        roll = hand_roll(thumb, finger, belief.radius)
        surface = (belief.radius + TIP_RADIUS) / math.cos(roll)
        mind.up = 0, math.cos(now.tilt), math.sin(now.tilt)
        mind.start, mind.radius = START, belief.radius
        mind.goal = (
            -TIP_REACH,
            subject.location.mean,
            (thumb + finger) / 2,
            roll,
            0,
            0,
            surface,
            surface,
        )
        distance, sd = mind.goal[0] - START[0], self.surface_sd(subject)
        for digit in range(2):
            peak = self.choose_opening(digit, START[OPENINGS + digit], surface, distance, sd)
            mind.widest[digit], mind.widest_time[digit] = peak
        if subject.is_lifting:
            delay, climb = self.model.sensors["touch"].delay, mind.up @ (mind.goal - START)[:3]
            mind.lift_height = lift[0]
            mind.rise = self.choose_rise(climb, *lift, delay, sd)
            # Aim low by the slide, so that the grip takes hold at the places chosen.
            mind.goal[2] -= mind.rise * approach.sliding_time(delay) * mind.up[2]

    def _look(self, subject: Subject, now: Record) -> None:
        look = Look(
            now.eye_position,
            now.seen_target if now.target_visible else None,
            now.seen_hand if now.hand_visible else None,
            felt_hand=START[1],
        )
        subject.location = subject.observer.locate(look)
        seen_size = Gaussian(
            now.seen_size, (eyes.SIZE_SHARE * subject.observer.visual_sd) ** 2 + LEAST_VARIANCE
        )
        subject.object.meet(seen_size if now.target_visible else None, now.length)

    def _feel(self, subject: Subject, now: Record, mind: Record) -> None:
        """Once both tips touch, the size and friction are felt, and the grip is chosen anew."""
        belief, subject.has_felt = subject.object, True
        belief.feel_size(Gaussian(now.felt_size, self.model.instructions["haptic_size_sd"] ** 2))
        belief.friction, mind.radius = now.felt_friction, belief.radius
        subject.situation = subject.situation._replace(
            radius=belief.radius, friction=belief.friction
        )
        subject.contacts = self.choose_grip(subject)
        mind.grip = subject.contacts.grip

    def choose_contacts(self, subject: Subject) -> Contacts:
        draws = self.draws(subject)
        around = float(np.median(draws.centre_of_mass)) if subject.is_lifting else 0.0
        places = contacts.candidates(around, subject.object.length, subject.situation)
        return contacts.best_of(*places, draws, subject.situation, self._loss(subject))

    def choose_grip(self, subject: Subject) -> Contacts:
        places = subject.contacts[:2]
        return contacts.best_of(
            *places, self.draws(subject), subject.situation, self._loss(subject)
        )

    choose_opening = staticmethod(approach.choose_opening)
    choose_rise = staticmethod(approach.choose_contact_rise)

    def draws(self, subject: Subject) -> Draws:
        sampled = subject.object.at(contacts.QUANTILES)
        errors = self.settings.contact_sd, subject.location.sd, subject.object.size.sd
        return contacts.uncertain(*sampled, *errors)

    def surface_sd(self, subject: Subject) -> float:
        """How far a side of the cylinder may be from where a tip will look for it."""
        variance = subject.location.variance + subject.object.size.variance / 4
        return math.sqrt(variance + self.settings.contact_sd**2)

    def _loss(self, subject: Subject) -> Loss:
        return self.settings.loss or (lift_loss if subject.is_lifting else touch_loss)

    def end_trial(self, mask: NDArray, final_observations: NDArray, rewards: NDArray) -> None:
        super().end_trial(mask, final_observations, rewards)
        for index in np.flatnonzero(mask):
            subject, mind, last = self.subjects[index], self.minds[index], self.sensed[index]
            if last.felt_location:
                subject.observer.touch(last.felt_location)
            if subject.is_lifting and mind.weighings:
                self._learn_from_lift(subject, mind)

    def _learn_from_lift(self, subject: Subject, mind: Record) -> None:
        mass, torque = mind.mass_sum / mind.weighings, mind.torque_sum / mind.weighings
        if mind.slip > _SLIP_NOTICED:
            grasp = Contacts(mind.places[0], mind.places[1], mind.grip)
            subject.object.slipped(grasp, subject.situation, mind.most_carried)
            return
        noise = self.model.sensors["tip_forces"].noise * math.sqrt(2 / mind.weighings)
        subject.object.weigh(mass, torque, mind.up[1], mind.slip, noise)

    def beliefs(self) -> dict[str, NDArray]:
        """Of the location and the gaze as the last trial began; of the object now; and the plan."""
        rows = [
            {
                "location": each.location.mean,
                "location_sd": each.location.sd,
                "gaze": each.observer.gaze.mean,
                **each.object.summary(),
                "context": each.object.context_probabilities(),
                **{f"planned_{name}": value for name, value in each.contacts._asdict().items()},
            }
            for each in self.subjects
        ]
        return {name: np.array([row[name] for row in rows]) for name in rows[0]}


class LeastLoss(Risk):
    """The same plan, made as if the best estimates were exact and the hand never erred."""

    def draws(self, subject: Subject) -> Draws:
        summary = subject.object.summary()
        return contacts.certain(summary["mass"], summary["centre_of_mass"])

    def surface_sd(self, subject: Subject) -> float:
        return 0.0


class CenterSettings(PlannerSettings):
    aperture: float = Field(0.08, ge=0.01, le=2 * (MAX_OPENING - TIP_RADIUS))
    """Metres between the pads at their widest."""


class Center(Risk):
    """Parallel tips at the middle, with a fixed aperture. It chooses its grip as `risk` does."""

    Settings: ClassVar = CenterSettings

    def choose_contacts(self, subject: Subject) -> Contacts:
        return contacts.best_of(0, 0, self.draws(subject), subject.situation, self._loss(subject))

    def choose_opening(self, *_: Any) -> approach.Opening:
        return approach.Opening(self.settings.aperture / 2 + TIP_RADIUS, 0.5)
