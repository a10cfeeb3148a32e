"""Vonk on real Slurm daemons: three nodes with four CPUs each."""

import os
import shlex
import signal

import pytest
from harness import (
    JOB,
    PROBE,
    ROOT,
    VONK,
    WORDCOUNT,
    Running,
    base_environment,
    end_commands,
    eventually,
    processes_with,
    run,
)

SCRIPT = ROOT / "scripts/slurm-cluster"
SUBMIT = [VONK, "submit", "--master", "slurm"]


class Slurm:
    def __init__(self, folder):
        self.folder = folder
        self.control("start")

    def control(self, command, *arguments):
        return run(SCRIPT, command, self.folder, *arguments)

    def start(self, folder, *command):
        return Running([SCRIPT, "run", self.folder, *command], base_environment(), folder)

    def sbatch(self, folder, shape, *arguments):
        line = shlex.join(map(os.fspath, [*SUBMIT, *arguments]))
        options = ["--wait", "--no-kill", "--output", folder / "job.out", *shape.split()]
        return self.start(folder, "sbatch", *options, "--wrap", line)

    def salloc(self, folder, shape, *arguments):
        return self.start(
            folder, "salloc", "--quiet", "--no-kill", *shape.split(), *SUBMIT, *arguments
        )


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    slurm = Slurm(tmp_path_factory.mktemp("slurm"))
    yield slurm
    slurm.control("stop")


@pytest.fixture(autouse=True)
def nothing_is_left(slurm):
    yield
    end_commands()
    eventually(lambda: not processes_with("VONK_EXECUTOR_ID"), "the executors to end")
    eventually(lambda: slurm.control("run", "squeue", "-h") == "", "the job to end")


def read_back(path):
    assert (path / "_SUCCESS").exists()
    return sorted(line for part in path.glob("part-*") for line in part.read_text().splitlines())


def steps(slurm):
    """The node, CPUs and memory of each executor's step."""
    lines = slurm.control("run", "scontrol", "--oneliner", "show", "steps").splitlines()
    found = [dict(field.split("=", 1) for field in line.split() if "=" in field) for line in lines]
    return sorted(
        (step["NodeList"], step["TRES"])
        for step in found
        if step.get("Name", "").startswith("vonk")
    )


@pytest.mark.parametrize(("language", "how"), [("c", "sbatch"), ("python", "salloc")])
def test_word_count(slurm, text, tmp_path, language, how):
    start = slurm.sbatch if how == "sbatch" else slurm.salloc
    start(tmp_path, "-N3 -c2", *WORDCOUNT[language], text[0], tmp_path / "out").succeeds()
    assert read_back(tmp_path / "out") == text[1]


@pytest.mark.parametrize(
    ("shape", "flags", "expected"),
    [
        ("-N2 --exclusive --mem=2G", [], [(f"n{n}", "cpu=4,mem=2G,node=1") for n in (1, 2)]),
        ("-N1 -n2 -c2 --mem-per-cpu=1G", [], [("n1", "cpu=2,mem=2G,node=1")] * 2),
        (
            "-N2 --exclusive --mem=4G",
            ["--num-executors", "3", "--executor-cores", "1", "--executor-memory", "640m"],
            [(f"n{n}", "cpu=1,mem=1G,node=1") for n in (1, 1, 2)],
        ),
    ],
)
def test_executors_are_sized_from_the_allocation(
    slurm, gate, text, tmp_path, shape, flags, expected
):
    running = slurm.salloc(tmp_path, shape, *flags, PROBE, "idle", gate, text[0])
    gate.wait_for(1, running)
    assert steps(slurm) == expected
    gate.open()
    assert running.succeeds() == ""


def test_a_driver_inside_a_step_shares_its_cpus(slurm, tmp_path):
    slurm.start(tmp_path, "srun", "-N1", "-c4", *SUBMIT, PROBE, "count").succeeds()


def test_arguments_arrive_intact(slurm, tmp_path):
    odd = ["two words", "it's", '"$HOME"']
    slurm.salloc(tmp_path, "-N1", PROBE, "describe", tmp_path / "report", *odd).succeeds()
    app, _, _, _, *arguments = (tmp_path / "report").read_text().split("\0")[:-1]
    assert app.startswith("slurm-")
    assert arguments == odd


def test_mistakes_say_what_to_change(slurm, tmp_path):
    assert "run it under sbatch or salloc" in slurm.start(tmp_path, *SUBMIT, PROBE, "count").fails()
    output = slurm.salloc(
        tmp_path, "-N1 --mem=1G", "--executor-memory", "2g", PROBE, "count"
    ).fails()
    assert "room for 0 executors" in output
    assert "--executor-memory" in output


def test_a_failing_program_fails_the_job(slurm, tmp_path):
    slurm.sbatch(tmp_path, "-N2", JOB, "fail").fails()
    assert "no number" in (tmp_path / "job.out").read_text()


def test_executors_end_with_a_killed_driver(slurm, gate, text, tmp_path):
    # The shell outlives the driver, so that the allocation does too.
    script = '"$@" & echo $! > pid; wait; until [ -e gate/open ]; do sleep 0.1; done'
    running = slurm.start(
        tmp_path, "salloc", "-N2", "bash", "-c", script, "-", *SUBMIT, PROBE, "idle", gate, text[0]
    )
    gate.wait_for(1, running)
    os.kill(int((tmp_path / "pid").read_text()), signal.SIGKILL)
    eventually(
        lambda: not steps(slurm) and not processes_with("VONK_EXECUTOR_ID"), "the steps to end"
    )
    gate.open()
    running.succeeds()


@pytest.mark.parametrize("harm", ["process", "step", "node"])
def test_the_answer_stays_exact(slurm, gate, text, tmp_path, harm):
    running = slurm.salloc(
        tmp_path, "-N3 -c1", *WORDCOUNT["python"], text[0], tmp_path / "out", gate
    )
    victim = max(gate.wait_for(3, running), key=lambda env: env["SLURMD_NODENAME"])
    node = victim["SLURMD_NODENAME"]
    if harm == "process":
        os.kill(int(victim["SLURM_TASK_PID"]), signal.SIGKILL)
    elif harm == "step":
        slurm.control("run", "scancel", f"{victim['SLURM_JOB_ID']}.{victim['SLURM_STEP_ID']}")
    else:
        slurm.control("kill", node)
        slurm.control("run", "scontrol", "update", f"nodename={node}", "state=down", "reason=test")
    if harm != "node":
        assert [env["SLURMD_NODENAME"] for env in gate.wait_for(4, running)].count(node) == 2
    gate.open()
    assert "was lost" in running.succeeds()
    assert read_back(tmp_path / "out") == text[1]
