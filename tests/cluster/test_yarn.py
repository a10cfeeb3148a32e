"""Vonk on real YARN and HDFS. YARN's checks of physical and virtual memory are on."""

import json
import os
import signal
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest
from harness import (
    APPLICATION,
    JOB,
    PROBE,
    WORDCOUNT,
    Gate,
    Hadoop,
    end_commands,
    eventually,
    get,
    get_json,
    processes_with,
)

MODES = ["client", "cluster"]
NODES = {"127.0.0.2": "nm1", "127.0.0.3": "nm2"}
# glibc loads libgcc_s by itself, for backtraces.
C_LIBRARY = ("libc.so", "libm.so", "libresolv.so", "libgcc_s.so", "ld-linux")
MANAGER = "http://localhost:21034/ws/v1/cluster"
WEBHDFS = "http://localhost:21011/webhdfs/v1"
ODD = [
    "two words",
    "it's",
    '"quoted"',
    "$HOME",
    "`id`",
    "a\\b",
    "",
    "<LOG_DIR>",
    '{"a":{"b":1}}',
    "ü\n",
]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, text):
    settings = ["dfs.replication=2", "yarn.nm.liveness-monitor.expiry-interval-ms=10000"]
    cluster = Hadoop(tmp_path_factory.mktemp("hadoop"), *settings)
    cluster.control("dfs", "-put", text[0], "text.txt")
    cluster.control("dfs", "-mkdir", "-p", ".vonkStaging", "events")
    yield cluster
    cluster.control("stop")


def listing(path):
    reply = get_json(f"{WEBHDFS}/user/alice/{path}?op=LISTSTATUS&user.name=alice")
    return [entry["pathSuffix"] for entry in reply["FileStatuses"]["FileStatus"]]


def read(path):
    """Through WebHDFS, which is quicker than starting Hadoop's client."""
    return get(f"{WEBHDFS}/user/alice/{path}?op=OPEN&user.name=alice").decode()


def counts_in(folder):
    assert "_SUCCESS" in listing(folder)
    return sorted(
        line for name in listing(folder) for line in read(f"{folder}/{name}").splitlines()
    )


@pytest.fixture(autouse=True)
def nothing_is_left(cluster):
    yield
    end_commands()
    print(cluster.container_output())
    eventually(lambda: not processes_with("CONTAINER_ID"), "the containers to end")
    assert listing(".vonkStaging") == []


def newest():
    """The ResourceManager's account of the last application."""
    return max(get_json(f"{MANAGER}/apps")["apps"]["app"], key=lambda app: app["startedTime"])


def ending():
    eventually(lambda: newest()["state"] in ("FINISHED", "FAILED", "KILLED"), "the end")
    return newest()


def running_nodes():
    return len(get_json(f"{MANAGER}/nodes?states=RUNNING")["nodes"].get("node", []))


def containers(role):
    """The containers' own processes, without those that they started."""
    found = processes_with("VONK_ROLE").items()
    return [pid for pid, env in found if (env["VONK_ROLE"], env["JVM_PID"]) == (role, str(pid))]


def executors():
    return containers("executor")


def the_message(output):
    assert len(output.splitlines()) == 1, output
    return output


# The job itself


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("language", WORDCOUNT)
def test_word_count(cluster, text, tmp_path, language, mode):
    name = f"{language}-{mode}"
    flags = ["--deploy-mode", mode, "--name", name, "--queue", "reports", "--executor-cores", "2"]
    cluster.vonk(
        tmp_path, *flags, *WORDCOUNT[language], "text.txt", f"hdfs:///tmp/{name}"
    ).succeeds()
    assert cluster.read_back(f"/tmp/{name}") == text[1]
    report = cluster.control("yarn", "-status", newest()["id"])
    assert "Final-State : SUCCEEDED" in report
    assert f"Application-Name : {name}" in report
    assert "reports" in newest()["queue"]


@pytest.mark.parametrize("language", WORDCOUNT)
def test_maps_run_where_their_blocks_are(cluster, text, tmp_path, language):
    source = f"single-{language}.txt"
    cluster.control("dfs", "-Ddfs.replication=1", "-put", text[0], source)
    located = get_json(f"{WEBHDFS}/user/alice/{source}?op=GETFILEBLOCKLOCATIONS&user.name=alice")
    holders = [block["hosts"] for block in located["BlockLocations"]["BlockLocation"]]
    log = ["--conf", "spark.eventLog.enabled=true", "--conf", "spark.eventLog.dir=events"]
    cluster.vonk(tmp_path, *log, *WORDCOUNT[language], source, f"local-{language}").succeeds()
    lines = read(f"events/{newest()['id']}").splitlines()
    ends = [event for event in map(json.loads, lines) if event["Event"] == "SparkListenerTaskEnd"]
    maps = [end["Task Info"] for end in ends if end["Task Type"] == "ShuffleMapTask"]
    assert len(maps) >= len(holders) - 1
    local = [task for task in maps if task["Host"] in holders[task["Partition ID"]]]
    print(f"{len(local)} of {len(maps)} maps were node-local; the blocks lie on {holders}")
    assert len(local) >= 0.9 * len(maps)
    assert all(task["Locality"] == "NODE_LOCAL" for task in local)


@pytest.mark.parametrize("mode", MODES)
def test_a_c_program_gets_its_arguments_and_learns_its_ids(cluster, tmp_path, mode):
    report = tmp_path / "report"
    cluster.vonk(tmp_path, "--deploy-mode", mode, PROBE, "describe", report, *ODD).succeeds()
    app, attempt, driver_log, executor_log, *arguments = report.read_text().split("\0")[:-1]
    assert arguments == ODD
    assert app == newest()["id"]
    assert (attempt, "/node/containerlogs/" in driver_log) == (
        ("1", True) if mode == "cluster" else ("", False)
    )
    assert app.removeprefix("application") in executor_log


def make_environment(path):
    """A Python environment with a module of its own, and nothing of Vonk."""
    venv.create(path / "env", symlinks=True)
    (next((path / "env").glob("lib/*/site-packages")) / "only_in_environment.py").write_text(
        "WHO = 'env'"
    )
    with tarfile.open(path / "env.tar.gz", "w:gz") as archive:
        archive.add(path / "env", ".")


@pytest.mark.parametrize("mode", MODES)
def test_a_python_program_travels_with_its_files(cluster, tmp_path, mode):
    make_environment(tmp_path)
    (tmp_path / "notes 1.txt").write_text("notes")
    (tmp_path / "helper_module.py").write_text("WHO = 'helper'")
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("inner.txt", "inner")
    flags = ["--deploy-mode", mode, "--files", "notes 1.txt", "--py-files", "helper_module.py"]
    flags += ["--archives", "env.tar.gz#environment,data.zip#pack"]
    flags += ["--conf", f"spark.executorEnv.ODD={' '.join(ODD)}"]
    pythons = {
        "PYSPARK_PYTHON": "./environment/bin/python",
        "PYSPARK_DRIVER_PYTHON": sys.executable,
    }
    cluster.vonk(tmp_path, *flags, JOB, "describe", tmp_path / "report", *ODD, **pythons).succeeds()
    facts = json.loads((tmp_path / "report").read_text())
    assert facts["arguments"] == ODD
    assert facts["id"] == newest()["id"]
    assert (facts["task"]["env"], facts["task"]["python"]) == (" ".join(ODD), "env")
    for seen in [facts["task"]] + [facts["driver"]] * (mode == "cluster"):
        assert (seen["notes"], seen["packed"], seen["helper"]) == (
            ["notes"] * 2,
            ["inner"] * 2,
            "helper",
        )
        assert seen["vonk"].startswith(str(cluster.folder))


def test_executors_are_small_and_need_nothing_installed(cluster, gate, tmp_path):
    running = cluster.vonk(tmp_path, "--num-executors", "3", PROBE, "idle", gate, "text.txt")
    gate.wait_for(1, running)
    eventually(lambda: len(executors()) == 3, "three executors")
    for pid in executors():
        status = dict(
            line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines()
        )
        print(f"an idle executor: {status['VmRSS']} resident, {status['VmSize']} virtual")
        assert int(status["VmRSS"].split()[0]) < 20_000_000 / 1024
        maps = [line.split() for line in Path(f"/proc/{pid}/maps").read_text().splitlines()]
        code = {
            fields[5]
            for fields in maps
            if "x" in fields[1] and len(fields) > 5 and "/" in fields[5]
        }
        installed = {Path(path).name for path in code if not path.startswith(str(cluster.folder))}
        assert all(name.startswith(C_LIBRARY) for name in installed), installed
    gate.open()
    running.succeeds()


@pytest.mark.parametrize("mode", MODES)
def test_the_tracking_link_leads_to_the_page(cluster, gate, tmp_path, mode):
    running = cluster.vonk(tmp_path, "--deploy-mode", mode, PROBE, "idle", gate, "text.txt")
    gate.wait_for(1, running)
    (shown,) = get_json(newest()["trackingUrl"] + "api/v1/applications")
    assert (shown["id"], shown["mayKill"]) == (newest()["id"], False)
    assert get(newest()["trackingUrl"] + "main.js")
    gate.open()
    running.succeeds()


def test_dynamic_allocation_grows_and_shrinks(cluster, gate, tmp_path):
    idle = Gate(tmp_path / "idle")
    settings = ["enabled=true", "maxExecutors=3", "executorIdleTimeout=1s"]
    flags = [word for item in settings for word in ("--conf", f"spark.dynamicAllocation.{item}")]
    running = cluster.vonk(tmp_path, *flags, JOB, "burst", gate, idle)
    assert len({env["CONTAINER_ID"] for env in gate.wait_for(3, running)}) == 3
    gate.open()
    idle.wait_for(1, running)
    eventually(
        lambda: newest()["runningContainers"] == 1 and not executors(), "the executors to go"
    )
    idle.open()
    running.succeeds()


# Losses


@pytest.fixture
def halfway(cluster, gate, text, tmp_path):
    """Start a word count, let `harm` strike in its middle, and check the answer."""

    def go(harm, *flags, reader=counts_in):
        target = f"out/{tmp_path.name}"
        running = cluster.vonk(tmp_path, *flags, *WORDCOUNT["python"], "text.txt", target, gate)
        harm(gate.wait_for(2, running), running)
        gate.open()
        output = running.succeeds()
        assert reader(target) == text[1]
        assert ending()["finalStatus"] == "SUCCEEDED"
        return output

    return go


def test_a_killed_container_is_replaced(halfway, gate):
    def harm(tasks, running):
        os.kill(int(tasks[0]["JVM_PID"]), signal.SIGKILL)
        assert len({env["CONTAINER_ID"] for env in gate.wait_for(3, running)}) == 3

    assert "SIGKILL" in halfway(harm)


@pytest.mark.parametrize("with_master", [False, True])
def test_a_node_manager_dies(cluster, halfway, with_master):
    lost = []

    def harm(tasks, _):
        master = newest()["amHostHttpAddress"].split(":")[0]
        (host,) = [host for host in NODES if (host == master) == with_master]
        assert host in {env["NM_HOST"] for env in tasks}
        lost.append(NODES[host])
        cluster.control("kill", lost[0])
        eventually(lambda: running_nodes() == 1, "the node to be given up")

    try:
        assert "was lost" in halfway(harm, "--conf", "vonk.yarn.localityWait=3min")
    finally:
        for name in lost:
            cluster.control("revive", name)
        eventually(lambda: running_nodes() == 2, "the node to return")


def test_a_driver_in_a_killed_container_runs_again(halfway):
    def harm(*_):
        (master,) = containers("yarn-master")
        os.kill(master, signal.SIGKILL)

    halfway(harm, "--deploy-mode", "cluster")
    assert (
        len(get_json(f"{MANAGER}/apps/{newest()['id']}/appattempts")["appAttempts"]["appAttempt"])
        == 2
    )


def test_the_resource_manager_restarts(cluster, halfway, gate):
    def harm(tasks, running):
        cluster.control("kill", "rm1")
        cluster.control("revive", "rm1")
        eventually(lambda: cluster.logged("rm1", "is recovering container") >= 3, "its recovery")
        os.kill(int(tasks[0]["JVM_PID"]), signal.SIGKILL)
        gate.wait_for(3, running)

    halfway(harm)
    assert (
        len(get_json(f"{MANAGER}/apps/{newest()['id']}/appattempts")["appAttempts"]["appAttempt"])
        == 1
    )


# Failures and their messages


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("program", "cause"),
    [([PROBE, "fail"], "the probe's own reason"), ([JOB, "fail"], "no number")],
    ids=["c", "python"],
)
def test_a_failing_program_shows_as_failed(cluster, tmp_path, mode, program, cause):
    assert cause in cluster.vonk(tmp_path, "--deploy-mode", mode, *program).fails()
    assert ending()["finalStatus"] == "FAILED"
    assert cause in newest()["diagnostics"]


def test_a_crashing_driver_shows_as_failed(cluster, tmp_path):
    assert "SIGABRT" in cluster.vonk(tmp_path, "--deploy-mode", "cluster", PROBE, "crash").fails()
    assert ending()["finalStatus"] == "FAILED"


def test_executors_that_cannot_start_end_the_application(cluster, tmp_path):
    flags = [
        "--conf",
        "spark.executorEnv.VONK_EXECUTOR_CORES=none",
        "--conf",
        "spark.executor.maxNumFailures=3",
    ]
    message = cluster.vonk(tmp_path, *flags, PROBE, "count").fails().splitlines()[-1]
    assert "3 executors have failed (spark.executor.maxNumFailures)" in message
    assert 'spark.executor.cores is "none"' in message
    assert ending()["finalStatus"] == "FAILED"


def test_a_container_killed_for_memory(cluster, tmp_path):
    settings = ["executor.memoryOverhead=128m", "executor.memory=128m", "task.maxFailures=1"]
    flags = [word for item in settings for word in ("--conf", f"spark.{item}")]
    last_line = cluster.vonk(tmp_path, *flags, JOB, "hog").fails().strip().splitlines()[-1]
    assert "YARN killed its container of 256 MiB" in last_line
    assert "raise spark.executor.memoryOverhead" in last_line


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--queue", "nowhere"], ["nowhere", "--queue"]),
        (["--executor-memory", "8g"], ["4096 MiB", "lower --executor-memory"]),
        (["--executor-cores", "64"], ["lower --executor-cores"]),
        (["--files", "absent.txt"], ["absent.txt"]),
        (
            ["--conf", "spark.yarn.stagingDir=/user/bob"],
            ["Permission denied", "spark.yarn.stagingDir"],
        ),
        (
            [
                "--conf",
                "spark.hadoop.yarn.resourcemanager.address=localhost:21039",
                "--conf",
                "vonk.yarn.connectTimeout=200ms",
            ],
            ["cannot reach the ResourceManager at localhost:21039", "yarn.resourcemanager.address"],
        ),
    ],
    ids=["queue", "memory", "cores", "file", "staging", "manager"],
)
def test_a_refused_submission_says_what_to_change(cluster, tmp_path, mode, flags, words):
    message = the_message(
        cluster.vonk(tmp_path, "--deploy-mode", mode, *flags, PROBE, "count").fails()
    )
    assert all(word in message for word in words), message


def test_a_denied_path_is_named(cluster, tmp_path):
    message = the_message(cluster.vonk(tmp_path, *WORDCOUNT["c"], "text.txt", "/user/out").fails())
    assert "Permission denied" in message
    assert "user=alice" in message
    assert "/user" in message
    assert "have its owner grant access" in message
    assert ending()["finalStatus"] == "FAILED"


@pytest.mark.parametrize(
    ("program", "status"),
    [
        ("sc = SparkContext(); sys.exit(0)", "SUCCEEDED"),
        ("sc = SparkContext(); sys.exit(3)", "FAILED"),
        ("with SparkContext(): sys.exit(3)", "FAILED"),
    ],
)
def test_the_exit_code_decides_the_final_status(cluster, tmp_path, program, status):
    script = tmp_path / "leave.py"
    script.write_text(f"import sys\nfrom pyspark import SparkContext\n{program}\n")
    running = cluster.vonk(tmp_path, script)
    assert (running.succeeds() if status == "SUCCEEDED" else running.fails()) == ""
    assert ending()["finalStatus"] == status


# Ending an application from outside


def submit_and_leave(cluster, gate, tmp_path):
    flags = ["--deploy-mode", "cluster", "--conf", "spark.yarn.submit.waitAppCompletion=false"]
    output = cluster.vonk(tmp_path, *flags, PROBE, "idle", gate, "text.txt").succeeds()
    eventually(gate.arrivals, "the driver")
    return APPLICATION.search(output).group()


def test_status_and_kill(cluster, gate, tmp_path):
    app = submit_and_leave(cluster, gate, tmp_path)
    assert "state: RUNNING" in cluster.vonk(tmp_path, "--status", app).succeeds()
    assert "state: KILLED" in cluster.vonk(tmp_path, "--kill", app).succeeds()
    assert newest()["finalStatus"] == "KILLED"
    assert "does not know" in cluster.vonk(tmp_path, "--status", "application_1_0001").fails()


def test_the_next_submission_sweeps_what_a_killed_application_left(cluster, gate, tmp_path):
    app = submit_and_leave(cluster, gate, tmp_path)
    cluster.vonk(tmp_path, PROBE, "count").succeeds()
    assert listing(".vonkStaging") == [app]
    cluster.control("yarn", "-kill", app)
    cluster.vonk(tmp_path, PROBE, "count").succeeds()


@pytest.mark.parametrize(
    ("language", "number", "final_status"),
    [
        ("c", signal.SIGINT, "KILLED"),
        ("python", signal.SIGINT, "FAILED"),
        ("c", signal.SIGKILL, "FAILED"),
    ],
)
def test_the_application_ends_with_its_client(
    cluster, gate, tmp_path, language, number, final_status
):
    program = [PROBE, "idle", gate, "text.txt"] if language == "c" else [JOB, "burst", gate, gate]
    running = cluster.vonk(tmp_path, *program)
    gate.wait_for(1, running)
    running.process.send_signal(number)
    running.fails()
    assert ending()["finalStatus"] == final_status


@pytest.mark.parametrize("program", [[PROBE, "count"], [JOB, "fail"]], ids=["c", "python"])
def test_ctrl_c_ends_an_application_that_waits_for_room(cluster, gate, tmp_path, program):
    full = ["--executor-memory", "3g", "--conf", "spark.executor.memoryOverhead=512m"]
    first = cluster.vonk(tmp_path, *full, "--num-executors", "4", PROBE, "idle", gate, "text.txt")
    gate.wait_for(1, first)
    waiting = cluster.vonk(tmp_path, "--conf", "spark.yarn.am.memory=4g", *program)
    eventually(lambda: newest()["state"] == "ACCEPTED", "the second application")
    waiting.process.send_signal(signal.SIGINT)
    waiting.fails()
    assert newest()["state"] == "KILLED"
    gate.open()
    first.succeeds()


def test_a_client_learns_that_its_application_was_killed(cluster, gate, tmp_path):
    running = cluster.vonk(tmp_path, JOB, "burst", gate, gate)
    gate.wait_for(1, running)
    cluster.control("yarn", "-kill", newest()["id"])
    assert "was killed" in running.fails()


# Last, since the NameNode goes on naming the dead DataNode.
def test_a_data_node_dies(cluster, halfway):
    halfway(lambda *_: cluster.control("kill", "dn1"), reader=cluster.read_back)
