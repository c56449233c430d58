import json
import pickle
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from sensorimotor import InputError
from sensorimotor.controllers import make_controller
from sensorimotor.core.seeds import Purpose, derive_seed
from sensorimotor.experiments import compare, load_protocol, train
from sensorimotor.training import Agent, as_policy, make_vec_env, storage
from sensorimotor.training.blocks import BlockVecEnv
from sensorimotor.training.policies import LstmPolicy, ScaledPolicy
from sensorimotor.training.vec_env import open_batch
from tests.helpers import python, slow_among

ALGORITHMS = {"ppo": PPO, "sac": SAC, "recurrent-ppo": RecurrentPPO}

TINY = {"steps": 1024, "hyper": {"n_envs": 8, "batch_size": 64}, "workers": 1}


def returns(controller, **more):
    return compare("ForceField", {"it": controller}, subjects=3, trials=3, workers=1, **more).table(
        "it", "return"
    )


def same_weights(first, second):
    pairs = zip(
        first.policy.state_dict().values(), second.policy.state_dict().values(), strict=True
    )
    return all(torch.equal(a, b) for a, b in pairs)


@pytest.fixture(scope="module", params=ALGORITHMS)
def trained(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return folder, train("ForceField", folder, algo=request.param, **TINY)


def test_a_run_writes_its_agent_curves_and_logs(trained):
    folder, run = trained
    assert 0 < run.curve["steps"].iloc[-1] <= run.summary["steps"] == 1024
    assert json.loads((folder / "summary.json").read_text()) == run.summary
    assert all((folder / name).stat().st_size for name in ("learning_curve.csv", "report.html"))
    assert list(folder.glob("tensorboard/events.*"))


def test_an_agent_scores_the_same_from_its_folder_in_a_new_process(trained):
    folder, run = trained
    script = f"from {__name__} import returns; print(returns({str(folder)!r}).tolist())"
    assert json.loads(python("-c", script).stdout) == returns(run.agent).tolist()
    assert same_weights(run.agent, Agent.load(folder)), "evaluating changed the agent"
    means = [
        value for name, value in run.agent.policy.state_dict().items() if name.endswith(".mean")
    ]
    assert all(mean[1] == pytest.approx(0.474, abs=0.001) for mean in means)


def test_an_exported_zip_acts_the_same_in_plain_sb3_and_in_compare(trained, tmp_path):
    _, run = trained
    run.agent.export(tmp_path / "agent.zip")
    model = ALGORITHMS[run.agent.description["algo"]].load(
        tmp_path / "agent.zip", env := make_vec_env("ForceField", 4, seed=0)
    )
    observations = env.reset()
    ours, theirs = (
        each.predict(observations, deterministic=True)[0] for each in (run.agent.policy, model)
    )
    np.testing.assert_array_equal(ours, theirs)
    np.testing.assert_array_equal(returns(str(tmp_path / "agent.zip")), returns(run.agent))
    with pytest.raises(InputError, match="exists"):
        run.agent.export(tmp_path / "agent.zip")


def test_the_same_seed_trains_the_same_agent_and_resuming_restores_it(trained, tmp_path):
    _, run = trained
    again = train("ForceField", tmp_path, algo=run.agent.description["algo"], **TINY)
    assert same_weights(run.agent, again.agent)
    _, before = storage.load(tmp_path / "checkpoint.pt")
    assert same_weights(run.agent, train("ForceField", tmp_path, resume=True).agent)
    torch.testing.assert_close(
        _tensors(storage.load(tmp_path / "checkpoint.pt")[1]), _tensors(before)
    )
    longer = train("ForceField", tmp_path, resume=True, steps=2048)
    assert longer.summary["steps"] == 2048
    assert longer.curve[: len(again.curve)].equals(again.curve)
    assert not same_weights(run.agent, longer.agent)
    with pytest.raises(InputError, match="already taken 2,048 steps"):
        train("ForceField", tmp_path, resume=True, steps=100)
    with pytest.raises(InputError, match=r"settings\.field is 'null', but run\.json has 'curl'"):
        train("ForceField", tmp_path, resume=True, settings={"field": "null"})


def test_a_resume_that_cannot_work_is_refused_and_changes_nothing(tmp_path):
    field = {"field": lambda *_: (0, 0)}
    train("ForceField", tmp_path, settings=field, **TINY)
    before = {name: (tmp_path / name).read_bytes() for name in ("agent.pt", "run.json")}
    for arguments, message in [
        ({}, "pass it again"),
        ({"settings": field, "algo": "sac", "steps": 9000}, "began with ppo"),
        ({"settings": field, "hyper": {"n_steps": 8}}, "hyperparameters.n_steps is 8"),
    ]:
        with pytest.raises(InputError, match=message):
            train("ForceField", tmp_path, resume=True, workers=1, **arguments)
    (tmp_path / "checkpoint.pt").unlink()
    with pytest.raises(InputError, match="cannot be resumed"):
        train("ForceField", tmp_path, resume=True, workers=1, settings=field)
    assert before == {name: (tmp_path / name).read_bytes() for name in before}


def _tensors(nested):
    if isinstance(nested, dict):
        return [tensor for value in nested.values() for tensor in _tensors(value)]
    return [nested] if isinstance(nested, torch.Tensor) else []


def test_an_agent_trains_on_a_batch_of_processes(tmp_path):
    run = train(
        "Grasp", tmp_path, steps=512, hyper={"n_envs": 4}, settings={"time_limit": 0.1}, workers=2
    )
    assert run.agent.description["hyperparameters"]["net_arch"] == (128, 128)
    assert len(compare("Grasp", [tmp_path], subjects=1, trials=2).trials) == 2


def test_ppo_learns(tmp_path):
    run = train("ForceField", tmp_path, steps=400_000, workers=1)
    assert run.summary["evaluation"]["endpoint_error"]["mean"] < 0.03


@pytest.mark.parametrize("stop", slow_among([signal.SIGINT, signal.SIGKILL], signal.SIGINT))
def test_a_stopped_run_resumes_from_its_last_checkpoint(tmp_path, stop):
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "from sensorimotor import cli; from sensorimotor.training import trainer\n"
        "trainer.CHECKPOINT_SECONDS = 0; cli.main()"
    )
    command = [sys.executable, "-c", script, "train", "ForceField", "--set", "field=null"]
    process = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)

    def saved_steps():
        return max(
            (storage.load(path)[0]["steps"] for path in tmp_path.glob("runs/*/checkpoint.pt")),
            default=0,
        )

    while not saved_steps():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.1)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=60)[1]
    steps = saved_steps() + 8192
    python("-m", "sensorimotor", "train", "ForceField", "--resume", "--steps", steps, cwd=tmp_path)
    (folder,) = tmp_path.glob("runs/*")
    description = Agent.load(folder).description
    assert (description["steps"], description["settings"]["field"]) == (steps, "null")


def test_with_a_protocol_a_block_is_one_episode():
    protocol = load_protocol(
        {"block": [{"trials": 2, "cue": -1}, {"trials": 3, "cue": 1}]}, "ForceField"
    )
    batch = open_batch("ForceField", 8, {"time_limit": 0.1})
    env = BlockVecEnv(batch, protocol.prepare(batch.batch), protocol.draw_blocks)
    env.seed(0)
    assert set(env.reset()[:, -2]) == {-1, 1}
    totals, episodes = np.zeros(8), []
    for _ in range(100):
        _, rewards, dones, infos = env.step(np.zeros((8, 2)))
        totals += rewards
        for member in np.flatnonzero(dones):
            assert infos[member]["episode"]["r"] == pytest.approx(totals[member])
            episodes.append(
                (infos[member]["terminal_observation"][-2], infos[member]["episode"]["l"])
            )
            totals[member] = 0
    assert sorted(episodes) == [(-1, 20)] * 16 + [(1, 30)] * 16


def test_only_an_agent_trained_on_blocks_remembers_earlier_trials(tmp_path):
    def second_trials(folder):
        protocols = ({"block": [{"direction": first}, {"direction": 1}]} for first in (0, 3))
        runs = (
            compare("ForceField", {"it": folder}, subjects=2, protocol=each) for each in protocols
        )
        return [each.table("it", "return")[:, 1].tolist() for each in runs]

    train("ForceField", tmp_path / "blocks", algo="recurrent-ppo", protocol="random-curl", **TINY)
    train("ForceField", tmp_path / "blocks", resume=True, steps=1280)
    train("ForceField", tmp_path / "trials", algo="recurrent-ppo", **TINY)
    remembering, forgetting = second_trials(tmp_path / "blocks"), second_trials(tmp_path / "trials")
    assert remembering[0] != remembering[1]
    assert forgetting[0] == forgetting[1]


@pytest.mark.parametrize("controller", ["bayes", "lqg", "oracle", "random"])
def test_evaluate_policy_scores_a_controller_as_compare_does(controller):
    env = make_vec_env("ForceField", 3, seed=derive_seed(0, Purpose.SUBJECTS))
    scores, _ = evaluate_policy(as_policy(controller, env), env, 9, return_episode_rewards=True)
    assert sorted(scores) == sorted(returns(controller).ravel())
    with pytest.raises(InputError, match="raw observations"):
        as_policy(controller, VecNormalize(env))


@pytest.mark.parametrize("starts", [[], [0, 10], [3, 10]])
def test_the_quick_lstm_pass_equals_sb3s(starts):
    torch.manual_seed(0)
    episode_starts = torch.zeros(15).index_fill(0, torch.tensor(starts, dtype=int), 1)
    arguments = (
        torch.randn(15, 4),
        tuple(torch.randn(2, 1, 3, 6)),
        episode_starts,
        torch.nn.LSTM(4, 6),
    )
    theirs = RecurrentPPO.policy_aliases["MlpLstmPolicy"]._process_sequence(*arguments)
    torch.testing.assert_close(LstmPolicy._process_sequence(*arguments), theirs)


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return self.marker.touch, ()


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
def test_a_damaged_agent_is_explained_and_runs_no_code(tmp_path):
    with pytest.raises(InputError, match=r"has no agent\.pt"):
        Agent.load(tmp_path)
    for content in (b"", b"PK\x03\x04 cut short", pickle.dumps(Trap(tmp_path / "ran"))):
        (tmp_path / "agent.pt").write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            Agent.load(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_an_agent_for_another_environment_is_refused(tmp_path):
    PPO("MlpPolicy", "Pendulum-v1").save(tmp_path / "other.zip")
    with pytest.raises(InputError, match="trained on another environment"):
        returns(tmp_path / "other.zip")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"algo": "recurrent_ppo"}, "did you mean 'recurrent-ppo'"),
        ({"hyper": {"gama": 0.9}}, "did you mean 'gamma'"),
        ({"hyper": {"gamma": 2}}, "gamma=2"),
        ({"hyper": {"n_steps": 10**6}}, "more than the limit"),
        ({"steps": 0}, "steps=0"),
        ({"protocol": {"block": [{"field": "x"}]}}, "block 1"),
        ({"resume": True}, "no training run to resume"),
    ],
)
def test_a_mistake_is_refused_before_training(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        train("ForceField", tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


def test_exploration_falls_towards_its_last_sd(tmp_path):
    hyper = TINY["hyper"] | {"last_sd": 0.001}
    agent = train("ForceField", tmp_path, **TINY | {"hyper": hyper}).agent
    assert 0.001 < agent.policy.log_std.exp().max() < 0.02


@pytest.mark.parametrize("algo", ["ppo", "recurrent-ppo"])
def test_a_saved_agent_keeps_the_scale_of_its_actions(tmp_path, algo):
    scaled = {"first_action": [0.5, 0.5], "action_scale": [1, 0.01], "learning_rate": 1e-9}
    train("ForceField", tmp_path, algo=algo, **TINY | {"hyper": TINY["hyper"] | scaled})
    policy = Agent.load(tmp_path).policy
    action, _ = policy.predict(np.zeros(policy.observation_space.shape), deterministic=True)
    assert action == pytest.approx([0.5, 0.005], rel=0.1)


@pytest.mark.parametrize("bootstrap", [True, False])
def test_a_time_out_is_valued_as_going_on_only_with_bootstrap(tmp_path, monkeypatch, bootstrap):
    valued, value = [], ScaledPolicy.predict_values
    monkeypatch.setattr(
        ScaledPolicy, "predict_values", lambda *given: valued.append(len(given[1])) or value(*given)
    )
    train("ForceField", tmp_path, **TINY | {"hyper": TINY["hyper"] | {"bootstrap": bootstrap}})
    assert (1 in valued) == bootstrap  # SB3 values a final observation by itself


def test_an_agent_feels_vibration_at_the_period_that_it_was_trained_with(make):
    def actions(period, every):
        arena = make("sensorimotor/WhiskerArena-v0", num_envs=1, control_period=period)
        agent, sensed = make_controller("rl", arena), arena.single_observation_space.shape
        agent.start(np.arange(1))
        agent.begin_trial(np.ones(1, bool))
        observations = np.random.default_rng(0).normal(0, 1e-5, (81, 1, *sensed))
        return [agent.act(each) for each in observations[::every].astype(np.float32)]

    np.testing.assert_array_equal(actions(0.01, every=1)[::20], actions(0.2, every=20))
