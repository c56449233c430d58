import shutil
from concurrent.futures import ThreadPoolExecutor

from tests.helpers import ROOT, python


def test_of_workers_that_start_together_only_one_compiles(tmp_path):
    script = (
        "from sensorimotor.core.draws import normal\n"
        "normal(1, 2); print(len(normal.stats.cache_misses))"
    )
    variables = {"NUMBA_CACHE_DIR": str(tmp_path)}
    with ThreadPoolExecutor(3) as pool:
        misses = pool.map(lambda _: int(python("-c", script, env=variables).stdout), range(3))
    assert sorted(misses) == [0, 0, 1]


def test_the_cache_notices_an_edit_to_a_function_in_another_file(tmp_path):
    shutil.copytree(
        ROOT / "sensorimotor",
        tmp_path / "sensorimotor",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    physics = tmp_path / "sensorimotor" / "physics"
    (physics / "caller.py").write_text(
        "from sensorimotor.core.jit import kernel\n"
        "from sensorimotor.physics.callee import value\n"
        "@kernel\ndef call(): return value()\n"
    )
    script = (
        "from sensorimotor.physics.caller import call; print(call(), len(call.stats.cache_hits))"
    )
    printed = []
    for value in (1, 1, 22):
        source = (
            f"from sensorimotor.core.jit import formula\n@formula\ndef value(): return {value}\n"
        )
        (physics / "callee.py").write_text(source)
        printed.append(python("-c", script, cwd=tmp_path).stdout.strip())
    assert printed == ["1 0", "1 1", "22 0"]
