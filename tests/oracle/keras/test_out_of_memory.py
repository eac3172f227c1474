"""Loading and running while each allocation in turn fails. Without --all-keras, a sample."""

import subprocess

import make_cases

SAMPLE = ["nesting-keras2-h5", "sequential-keras3-keras"]


def pytest_generate_tests(metafunc):
    every = metafunc.config.getoption("--all-keras")
    metafunc.parametrize("case", make_cases.KERAS_CASES if every else SAMPLE)


def test_any_allocation_may_fail(build_dir, tmp_path, case):
    path, _, _ = make_cases.make(case, tmp_path)
    driver = build_dir / "tests" / "tasks" / "out_of_memory_driver"
    subprocess.run([driver, path], cwd=tmp_path, check=True)
