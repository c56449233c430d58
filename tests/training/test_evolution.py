import json
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from sensorimotor import InputError
from sensorimotor.controllers import EvolvedAgent, make_controller
from sensorimotor.controllers.ctrnn import Architecture, Networks, sigmoid, think_once
from sensorimotor.envs.batch import Batch
from sensorimotor.envs.delayed_catch import DelayedCatch
from sensorimotor.experiments import compare, train
from sensorimotor.training.evolution.genetic import mutated
from sensorimotor.training.evolution.lifetimes import live

PAPERS = Architecture(centre=(0, 0, 0), scale=(1, 1, 1), actions=1)
SHORT = {"algo": "ga", "settings": {"objects": 4}, "workers": 1}


@given(st.floats(-100, 100))
def test_the_sigmoid_is_scipys(x):
    assert sigmoid(x) == pytest.approx(expit(x), abs=1e-9)


def test_the_networks_follow_the_papers_equation_1():
    generator = np.random.default_rng(0)
    genomes, touches = generator.random((11, 145)), generator.random((200, 11, 3), np.float32)
    networks, actions = Networks.grown(PAPERS, genomes, 0.007), np.empty((11, 1))
    networks.rest(np.arange(11))
    linked = np.zeros((11, 11))
    linked[3:9, :9] = linked[9:, 3:9] = 1
    weights = linked * (12 * genomes[:, :121].reshape(-1, 11, 11) - 6)
    taus, biases = 25 * 80 ** genomes[:, 121:132], 6 * genomes[:, 132:143] - 3
    states = np.zeros((11, 11))
    for inputs in touches:
        drive = np.pad(50 ** genomes[:, 143:144] * inputs, ((0, 0), (0, 8)))
        states += (
            7 / taus * (np.einsum("nij,nj->ni", weights, expit(states + biases)) + drive - states)
        )
        sign, speed = expit(states + biases)[:, 9:].T
        think_once(networks, inputs, actions)
        units_per_ms = np.sign(sign - 0.5) * 0.001 * 100 ** genomes[:, 144] * speed
        np.testing.assert_allclose(actions[:, 0], 10 * units_per_ms, atol=1e-7)


def test_a_network_lives_the_same_in_a_population_and_as_a_controller(make):
    genomes, batch = np.random.default_rng(1).random((10, 145)), Batch(DelayedCatch(objects=3), 10)
    batch.seed([4] * 10)
    live(Networks.grown(PAPERS, genomes, 0.007), batch, None)
    env = make("sensorimotor/DelayedCatch-v0", engine="compiled", objects=3)
    controller, (observation, info) = (
        make_controller("ctrnn", env, genome=genomes[9]),
        env.reset(seed=4),
    )
    controller.start(np.array([0]))
    controller.begin_trial(np.array([True]))
    while "caught" not in info:
        observation, *_, info = env.step(controller.act(observation[None])[0])
    assert info["displacement"] == pytest.approx(batch.states["displacement"][9], abs=1e-9)


@pytest.mark.parametrize("workers", [1, 3])
def test_a_network_lives_the_same_wherever_it_stands_and_on_any_number_of_cores(workers):
    def displacements(genomes, workers):
        with closing(Batch(DelayedCatch(objects=3), len(genomes), workers=workers)) as batch:
            batch.seed([4] * len(genomes))
            live(Networks.grown(PAPERS, genomes, 0.007), batch, None)
            return batch.states["displacement"].tolist()

    genomes = np.random.default_rng(2).random((43, 145))
    alone = [displacements(genome[None], 1)[0] for genome in genomes]
    assert len(set(alone)) == len(genomes)
    assert displacements(genomes, workers) == alone


@given(st.integers(0, 2**31), st.floats(0.01, 20))
def test_a_mutation_has_its_length_and_stays_in_bounds(seed, magnitude):
    child = mutated(np.full((1, 145), 0.5), magnitude, np.random.default_rng(seed))
    assert 0 <= child.min() <= child.max() <= 1
    if magnitude <= 0.5:
        assert np.linalg.norm(child - 0.5) == pytest.approx(magnitude)


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path):
    whole = train("DelayedCatch", tmp_path / "whole", hyper={"generations": 6}, **SHORT)
    train("DelayedCatch", tmp_path / "parts", hyper={"generations": 3}, **SHORT)
    parts = train("DelayedCatch", tmp_path / "parts", steps=whole.summary["steps"], resume=True)
    np.testing.assert_array_equal(EvolvedAgent.load(tmp_path / "parts").genome, whole.agent.genome)
    assert parts.summary == whole.summary
    assert list((tmp_path / "parts" / "tensorboard").iterdir())
    with pytest.raises(InputError, match="already taken 6 generations"):
        train("DelayedCatch", tmp_path / "parts", hyper={"generations": 2}, resume=True)
    with pytest.raises(InputError, match=r"hyperparameters\.mutation is 0\.1"):
        train("DelayedCatch", tmp_path / "parts", hyper={"mutation": 0.1}, resume=True)


@pytest.mark.parametrize(
    ("env", "more"), [("RedundantReach", {}), ("ForceField", {"protocol": "random-curl"})]
)
def test_it_evolves_networks_for_other_envs(env, more, tmp_path):
    curve = train(env, tmp_path, algo="ga", hyper={"generations": 30}, workers=1, **more).curve
    assert curve["mean_return"].iloc[-1] > 0.7 * curve["mean_return"].iloc[0]
    assert len(compare(env, [tmp_path], subjects=2, trials=2).trials) == 4
    with pytest.raises(InputError, match=f"trained on sensorimotor/{env}"):
        compare("DelayedCatch", [tmp_path])


def test_it_runs_on_pybullet_too(tmp_path):
    arguments = SHORT | {"hyper": {"generations": 2, "population": 3}}
    compiled = train("DelayedCatch", tmp_path / "compiled", **arguments).curve
    arguments["settings"] = {"objects": 4, "engine": "bullet"}
    real = train("DelayedCatch", tmp_path / "bullet", **arguments).curve
    np.testing.assert_array_equal(real[["steps", "return"]], compiled[["steps", "return"]])


def test_a_damaged_agent_and_a_hopeless_run_are_refused(tmp_path):
    train("DelayedCatch", tmp_path, steps=1, **SHORT)
    stored = json.loads((tmp_path / "agent.json").read_text())
    (tmp_path / "agent.json").write_text(json.dumps(stored | {"genome": stored["genome"][1:]}))
    with pytest.raises(InputError, match="damaged: the genome has 144 genes"):
        compare("DelayedCatch", [tmp_path])
    with pytest.raises(InputError, match="nothing to select for"):
        train("CuriousWhisker", tmp_path / "none", algo="ga")
    with pytest.raises(InputError, match="ga is not one"):
        train("DelayedCatch", tmp_path / "none", algo="ga", curiosity="rnd")
