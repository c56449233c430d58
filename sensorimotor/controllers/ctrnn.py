"""Continuous-time recurrent neural networks, laid out as by Rohde & Di Paolo 2007.

Input neurons feed a fully connected hidden layer, which feeds the output neurons. Eight networks
step at once.
"""

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.base import Controller
from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import formula, kernel
from sensorimotor.core.lanes import LANES, Lanes, larger, read, write
from sensorimotor.core.records import record_type
from sensorimotor.core.settings import Settings, one_of

WEIGHTS, BIASES = (-6.0, 6.0), (-3.0, 3.0)
TIME_CONSTANTS, SENSOR_GAINS, MOTOR_GAINS = (0.025, 2.0), (1.0, 50.0), (0.01, 1.0)
"""These three are on exponential scales."""

Readout = Annotated[str, one_of("readout", ("sign-speed", "linear"))]
Hidden = Annotated[int, Field(ge=1, le=256)]

_NEURON = record_type(dict.fromkeys(["state", "output", "drive", "bias", "rate", "gain"], (LANES,)))
_LINK = record_type({"weight": (LANES,)})


class Architecture(Settings):
    """All that a genome does not say. An input is its sense, less `centre`, times `scale`."""

    centre: tuple[float, ...]
    scale: tuple[float, ...]
    actions: int = Field(ge=1)
    hidden: Hidden = 6
    readout: Readout = "sign-speed"
    """Two neurons for each action, one for its sign and one for its size, or else only one."""

    @property
    def neurons(self) -> int:
        motors = self.actions * (2 if self.readout == "sign-speed" else 1)
        return len(self.centre) + self.hidden + motors

    @property
    def genes(self) -> int:
        """A weight for every pair of neurons, linked or not; time constants; biases; two gains."""
        return self.neurons * (self.neurons + 2) + 2

    def check_genome(self, genome: Any) -> None:
        if len(genome) != self.genes:
            raise InputError(
                f"the genome has {len(genome)} genes, and a network of {self.neurons} neurons "
                f"needs {self.genes}"
            )


class Networks(NamedTuple):
    """One network for each genome, in packs of eight."""

    neurons: NDArray
    links: NDArray
    """By pack, receiver and sender."""
    centre: NDArray
    scale: NDArray
    hidden: int

    @classmethod
    def grown(cls, architecture: Architecture, genomes: NDArray, dt: float) -> Networks:
        """From rows of genes between 0 and 1."""
        count, inputs = architecture.neurons, len(architecture.centre)
        padded = np.pad(genomes, ((0, -len(genomes) % LANES), (0, 0)))
        packed = padded.reshape(-1, LANES, architecture.genes).transpose(0, 2, 1)
        edges = np.cumsum([count * count, count, count, 1])
        weights, time_constants, biases, sensor_gain, motor_gain = np.split(packed, edges, axis=1)
        neurons, links = np.zeros((len(packed), count), _NEURON), np.zeros(weights.shape[:2], _LINK)
        links["weight"] = _linear(weights, WEIGHTS)
        neurons["bias"] = _linear(biases, BIASES)
        neurons["rate"] = np.minimum(dt / _exponential(time_constants, TIME_CONSTANTS), 1)
        neurons["gain"] = _exponential(motor_gain, MOTOR_GAINS)
        neurons["gain"][:, :inputs] = _exponential(sensor_gain, SENSOR_GAINS)
        scaling = np.array(architecture.centre), np.array(architecture.scale)
        return cls(neurons, links.reshape(-1, count, count), *scaling, architecture.hidden)

    def rest(self, members: NDArray) -> None:
        self.neurons["state"][members // LANES, :, members % LANES] = 0
        _fire_all(self.neurons)


def _linear(genes: NDArray, ends: tuple[float, float]) -> NDArray:
    return ends[0] + genes * (ends[1] - ends[0])


def _exponential(genes: NDArray, ends: tuple[float, float]) -> NDArray:
    return ends[0] * (ends[1] / ends[0]) ** genes


@formula
def sigmoid(x: Lanes) -> Lanes:
    """1 / (1 + exp(-x)) to 1e-9, from a Padé approximant of exp(x / 32), which lanes can take."""
    y = -larger(-larger(x, -24.0), -24.0) * (1 / 32)
    even, odd = 1 + y * y * 0.1, y * (0.5 + y * y * (1 / 120))
    rising, falling = even + odd, even - odd
    for _ in range(5):
        rising, falling = rising * rising, falling * falling
    return rising / (rising + falling)


@formula
def _fire(neurons: NDArray) -> None:
    for neuron in neurons:
        write(neuron.output, sigmoid(read(neuron.state) + read(neuron.bias)))


@kernel
def _fire_all(neurons: NDArray) -> None:
    for pack in neurons:
        _fire(pack)


@formula
def _integrate(neurons: NDArray, links: NDArray, inputs: int, hidden: int) -> None:
    """One Euler step of the paper's equation 1."""
    for index, neuron in enumerate(neurons):
        total = read(neuron.drive)
        if index >= inputs:
            for sender in range(0 if index < inputs + hidden else inputs, inputs + hidden):
                total = total + read(links[index, sender].weight) * read(neurons[sender].output)
        state = read(neuron.state)
        write(neuron.state, state + read(neuron.rate) * (total - state))


@formula
def think(networks: Networks, observations: NDArray, actions: NDArray) -> None:
    """Step every network on its row of `observations`, and fill in its row of `actions`."""
    inputs, motors = len(networks.centre), actions.shape[1]
    first_output = inputs + networks.hidden
    for pack, neurons in enumerate(networks.neurons):
        first = pack * LANES
        lanes = min(LANES, len(actions) - first)
        for sense in range(inputs):
            neuron, centre, scale = neurons[sense], networks.centre[sense], networks.scale[sense]
            for lane in range(lanes):
                felt = (observations[first + lane, sense] - centre) * scale
                neuron.drive[lane] = neuron.gain[lane] * felt
    # In passes over all the packs, so that the processor need not wait for each one's results.
    for pack, neurons in enumerate(networks.neurons):
        _integrate(neurons, networks.links[pack], inputs, networks.hidden)
    for neurons in networks.neurons:
        _fire(neurons)
    for pack, neurons in enumerate(networks.neurons):
        first = pack * LANES
        lanes = min(LANES, len(actions) - first)
        for motor in range(motors):
            neuron, speed = neurons[first_output + motor], neurons[len(neurons) - motors + motor]
            for lane in range(lanes):
                action = 2 * neuron.output[lane] - 1
                if len(neurons) > first_output + motors:
                    action = speed.output[lane] if action > 0 else -speed.output[lane]
                actions[first + lane, motor] = neuron.gain[lane] * action


@kernel
def think_once(networks: Networks, observations: NDArray, actions: NDArray) -> None:
    think(networks, observations, actions)


class Ctrnn(Controller):
    """Every subject has the same network, and begins each trial with it at rest."""

    architecture: Architecture
    genome: NDArray

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        genomes = np.tile(self.genome, (len(seeds), 1))
        self._networks = Networks.grown(self.architecture, genomes, self.model.dt)

    def begin_trial(self, mask: NDArray) -> None:
        super().begin_trial(mask)
        self._networks.rest(np.flatnonzero(mask))

    def act(self, observations: NDArray) -> NDArray:
        shape = len(self.seeds), self.model.observation_size
        if np.shape(observations) != shape:
            raise InputError(
                f"expected observations of shape {shape}, got {np.shape(observations)}"
            )
        actions = np.empty((len(self.seeds), self.model.action_size))
        think_once(self._networks, np.asarray(observations, np.float32), actions)
        return actions
