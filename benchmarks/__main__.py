"""Print the speed tables: `python -m benchmarks --peers PYTHON`. Run nothing else meanwhile."""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from sensorimotor.core.registry import find_env, short_name, task_ids

ARM = "sensorimotor:sensorimotor/ForceField-v0"
SIZES = (64, 4096, 16384, 65536)
HAND_SIZES = (16, 64)
ROUNDS = 3

Workload = tuple[str, str]
"""A Python, and the arguments of `benchmarks.workloads`."""


def measure(python: str, workload: str) -> float:
    command = [python, "-m", "benchmarks.workloads", *workload.split()]
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()[-1])


def medians(workloads: list[Workload]) -> dict[str, float]:
    """The workloads take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [[measure(*workload) for workload in workloads] for _ in range(ROUNDS)]
    columns = zip(workloads, zip(*rounds, strict=True), strict=True)
    return {name: statistics.median(values) for (_, name), values in columns}


def seconds_and_megabytes(*arguments: str) -> tuple[float, float]:
    """The time that a Python command takes, and the most memory that it and its workers hold."""
    started, peak = time.perf_counter(), 0
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([sys.executable, *arguments], stdout=quiet, stderr=quiet)
    while process.poll() is None:
        with contextlib.suppress(psutil.NoSuchProcess):
            parent = psutil.Process(process.pid)
            family = (parent, *parent.children(recursive=True))
            peak = max(peak, sum(each.memory_info().rss for each in family))
        # Looking more often would take a good part of a core from the workers.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(min(0.5, (time.perf_counter() - started) / 10))
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, arguments)
    return time.perf_counter() - started, peak / 1e6


def table(*rows: tuple[object, ...]) -> None:
    rule = ("---",) * len(rows[0])
    for row in (rows[0], rule, *rows[1:]):
        print("|", " | ".join(f"{c:,.0f}" if isinstance(c, float) else str(c) for c in row), "|")
    print(flush=True)


def ratios(
    unit: str, pairs: dict[str, tuple[str, str, str, float]], rates: dict[str, float]
) -> None:
    """`pairs` give our workload, the peer's, the peer's name and the goal."""
    table(
        ("Work", unit, "Peer", "Its rate", "Ratio", "Goal"),
        *(
            (name, rates[us], peer, rates[them], f"{rates[us] / rates[them]:.3g}", f"{goal:g}")
            for name, (us, them, peer, goal) in pairs.items()
        ),
    )


def arm_against_peers(peers: str) -> None:
    ours = [f"batch {ARM} {size}" for size in SIZES]
    theirs = [f"motornet {size}" for size in SIZES]
    pairs = {
        "One env, bullet": (f"single {ARM} bullet", "motornet 1", "MotorNet, batch of 1", 10),
        "One env, compiled": (f"single {ARM} compiled", "single Reacher-v5", "`Reacher-v5`", 2),
        "PPO": ("ppo ForceField", "ppo Reacher-v5", "PPO on `Reacher-v5`", 2),
    }
    bayes = "compare ForceField bayes 1000 200"
    muscles, redundant = (
        f"batch {ARM} 4096 muscles",
        f"batch {ARM.replace('ForceField', 'RedundantReach')} 4096",
    )
    own = [*ours, muscles, redundant, *(pair[0] for pair in pairs.values()), bayes]
    other = [*theirs, *(pair[1] for pair in pairs.values())]
    rates = medians([(sys.executable, each) for each in own] + [(peers, each) for each in other])
    best, best_peer = max(ours, key=rates.__getitem__), max(theirs, key=rates.__getitem__)
    pairs = {
        "Batch, best size": (best, best_peer, "MotorNet, best size", 5),
        "Batch of 4,096, with muscles": (muscles, best_peer, "MotorNet, best size", 3),
        "Batch of 4,096 `RedundantReach`": (redundant, best, "our best `ForceField` batch", 1),
        **pairs,
        "`compare` with `bayes`": (bayes, best, "our bare batch", 0.1),
    }
    ratios("Steps/s", pairs, rates)
    table(
        ("Steps/s at a batch of", *(f"{size:,}" for size in SIZES)),
        ("`gym.make_vec`", *(rates[each] for each in ours)),
        ("MotorNet", *(rates[each] for each in theirs)),
    )


def start_up_and_memory() -> None:
    seconds = seconds_and_megabytes("-m", "sensorimotor", "--help")[0]
    print(f"`sensorimotor --help` takes {seconds:.2f} s.")
    print(f"A batch of 4,096 adds {measure(sys.executable, f'batch_megabytes {ARM} 4096'):.0f} MB.")
    print()


def hand_against_peers(peers: str) -> None:
    ours, theirs = ([f"{name} {size}" for size in HAND_SIZES] for name in ("grasps", "fetch"))
    own = [(sys.executable, each) for each in (*ours, "grasps 1", "landscape", "lifted_cells")]
    rates = medians(own + [(peers, each) for each in (*theirs, "panda")])
    best, best_peer = max(ours, key=rates.__getitem__), max(theirs, key=rates.__getitem__)
    pairs = {
        "One env": ("grasps 1", "panda", "panda-gym", 2),
        "Batch, best size": (best, best_peer, "EnvPool's Fetch, best size", 2),
    }
    ratios("Simulated s/s", pairs, rates)
    ratios("Cells/s", {"Risk landscape": ("landscape", "lifted_cells", "lifting each", 200)}, rates)
    table(
        ("Simulated s/s at a batch of", *map(str, HAND_SIZES)),
        ("`gym.make_vec`", *(rates[each] for each in ours)),
        ("EnvPool", *(rates[each] for each in theirs)),
    )


def whiskers_against_peers(peers: str) -> None:
    ours = {
        "Against a pole, `dt` of 1 ms": "rods 0.001",
        "Against a pole, `dt` of 1/240 s": "rods 0.0041667",
        "The `robot` preset against a wall, 1 ms": "rods 0.001 robot",
        "The `robot` preset against a wall, 1/240 s": "rods 0.0041667 robot",
    }
    rates = medians([*((sys.executable, each) for each in ours.values()), (peers, "mujoco_chains")])
    pairs = {name: (each, "mujoco_chains", "MuJoCo", 10.0) for name, each in ours.items()}
    ratios("Whisker-seconds/s", pairs, rates)
    rat = measure(sys.executable, "rods 0.001 rat")
    print(f"The `rat` preset, with its faster resonances, does {rat:,.0f}.\n")


def arena() -> None:
    engines, counts = ("compiled", "bullet"), (200, 2000, 8000)
    rates = [measure(sys.executable, f"exploring {engine} 200") for engine in engines]
    table(("`slam` with 200 particles", *engines), ("Times real time, on one core", *rates))
    costs = [f"{measure(sys.executable, f'filtering {count}'):.1f}" for count in counts]
    table(("Particles", *(f"{count:,}" for count in counts)), ("Microseconds for each", *costs))
    hour = seconds_and_megabytes(
        "-m", "benchmarks.workloads", "exploring", "compiled", "2000", "3600"
    )
    print("An hour with 2,000 particles takes {:.0f} s and {:,.0f} MB.\n".format(*hour))


def cost_of_curiosity() -> None:
    methods = ("prediction-error", "learning-progress", "icm", "rnd", "disagreement")
    plain, *curious = (f"ppo ForceField {each}" for each in ("", *methods))
    rates = medians([(sys.executable, each) for each in (plain, *curious)])
    pairs = zip(methods, curious, strict=True)
    ratios("Steps/s", {f"`{name}`": (each, plain, "plain PPO", 0.6) for name, each in pairs}, rates)


def learning() -> None:
    loops = "a NumPy population", "a Python loop under SciPy"
    evolving = {
        f"Evolving {n} catchers": (f"evolution {n}", f"numpy_evolution {n}", loops[0], 10.0)
        for n in (30, 300)
    }
    fitting = {
        f"`two-rate`, {people} people x {trials:,} trials": (
            f"fitting {people} {trials} two-rate",
            f"scipy_fitting {trials}",
            loops[1],
            10.0,
        )
        for people, trials in ((17, 164), (50, 1000))
    }
    for unit, pairs in (("Steps/s", evolving), ("People/s", fitting)):
        ratios(
            unit,
            pairs,
            medians([(sys.executable, each) for pair in pairs.values() for each in pair[:2]]),
        )
    linear = 50 / measure(sys.executable, "fitting 50 1000 single-rate two-rate kalman")
    print(f"Fitting the three linear models to 50 people x 1,000 trials takes {linear:.1f} s.")
    three, eight = (measure(sys.executable, f"babbling {joints}") for joints in (3, 8))
    print(f"A `direct` subject babbles in {three:.2f} s, or {eight:.2f} s with eight joints.\n")


def sweep() -> None:
    """One process for each env, which times it through every interface."""
    found = {}
    for env in map(short_name, task_ids()):
        command = [sys.executable, "-m", "benchmarks.sweep", env]
        found[env] = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
        make = f"import gymnasium; env = gymnasium.make('sensorimotor:{find_env(env)}')"
        first = f"{make}; env.reset(); env.step(0 * env.action_space.low)"
        seconds, megabytes = seconds_and_megabytes("-c", first)
        found[env]["forms"] |= {"First step, s": f"{seconds:.1f}", "Its MB": megabytes}
    forms = next(iter(found.values()))["forms"]
    table(
        ("Steps/s", *forms), *((f"`{env}`", *each["forms"].values()) for env, each in found.items())
    )
    table(
        ("Thousand steps/s through `compare`", "Subjects", "Small / large"),
        *(
            (
                f"`{env}`",
                " / ".join(map(str, each["subjects"])),
                "; ".join(
                    f"`{name}` {few / 1e3:,.0f} / {many / 1e3:,.0f}"
                    for name, (few, many) in each["controllers"].items()
                ),
            )
            for env, each in found.items()
        ),
    )


def studies() -> None:
    def timed(arguments: str) -> tuple[float, float]:
        with tempfile.TemporaryDirectory() as out:
            return seconds_and_megabytes(
                *f"-m sensorimotor compare {arguments} --out {out}".split()
            )

    def row(job: str, subjects: int) -> tuple[object, ...]:
        one, two = (timed(f"{job} --subjects {subjects} --workers {n}")[0] for n in (1, 2))
        # What the machine itself gives for a second core.
        with ThreadPoolExecutor() as pool:
            halves = max(pool.map(timed, [f"{job} --subjects {subjects // 2} --workers 1"] * 2))[0]
        return f"`{job}`", subjects, one, two, f"{one / two:.2f}", f"{one / halves:.2f}"

    table(
        ("Seconds of `compare`", "Subjects", "One worker", "Two", "Ratio", "Two separate halves"),
        row("Grasp -c risk --trials 10", 256),
        row("TactileFinger -c random --trials 10", 192),
    )
    costs = {
        count: timed(f"ForceField -c bayes --subjects {count} --trials 250")
        for count in (256, 2560)
    }
    table(
        ("`bayes`, 250 trials", "Seconds", "Peak MB, with workers"),
        *((f"{count:,} subjects", *cost) for count, cost in costs.items()),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", required=True, help="a Python that has benchmarks/peers.txt")
    sections = {
        "ForceField": lambda: (arm_against_peers(chosen.peers), start_up_and_memory()),
        "Grasp": lambda: hand_against_peers(chosen.peers),
        "whiskers": lambda: whiskers_against_peers(chosen.peers),
        "curiosity": cost_of_curiosity,
        "arena": arena,
        "learning": learning,
        "sweep": sweep,
        "studies": studies,
    }
    parser.add_argument("--only", nargs="+", choices=sections, default=sections)
    chosen = parser.parse_args()
    for name in chosen.only:
        sections[name]()
