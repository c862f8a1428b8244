"""What `cuwhy run`, `cuwhy report` and `cuwhy explain` tell a user."""

import json
import random
import shlex
import shutil
import subprocess

import pytest
from support.sim import ROOT, at, eventually, line_of
from support.traces import edited, with_hostile_names
from support.written import WrittenTrace, assert_refused, printed_rows

CHURN = ("host_faults", "device_churn", "slow")
GPU_BOUND = ("verdicts", "gpu_bound")


def test_run_gives_the_finding_its_line_and_a_fix_on_stderr(sim):
    trace = sim.run(*CHURN, options=())
    finding = trace.report()["findings"][0]
    assert trace.stdout == ""
    assert trace.stderr.startswith(f"host_faults: {trace.report()['loop']['steps']} steps of ")
    for part in (
        "A step could take",
        "1. allocation-churn: ~",
        "Fix: ",
        "Why the GPU stands idle in a step",
        str(trace.path),
    ):
        assert part in trace.stderr
    assert f"host_faults.c:{finding['location']['line']} in device_churn" in trace.stderr
    assert "\x1b" not in trace.stderr


def test_all_adds_evidence_and_markdown_has_the_same_finding(recorded):
    trace = recorded(*CHURN)
    assert "cause: " not in trace.text()
    assert "cause: " in trace.text("--all")
    assert "**1. allocation-churn" in trace.text("--markdown")


def test_a_gpu_bound_program_gets_its_kernels_and_an_ncu_command(recorded):
    trace = recorded(*GPU_BOUND, "it's a $word")
    text = trace.text()
    assert "GPU-bound" in text
    (row,) = [line for line in text.splitlines() if " produce " in line]
    assert at("verdicts.c", "costliest") in row
    (command,) = [shlex.split(line) for line in text.splitlines() if line.startswith("  ncu ")]
    assert command[command.index("--kernel-name") + 1] == "_Z7producelPf"
    assert command[-2:] == ["gpu_bound", "it's a $word"]


def test_graph_nodes_lists_a_graphs_kernels_in_its_place(sim):
    trace = sim.run("verdicts", "graph_bound", options=["--graph-nodes"])
    report = trace.report()
    assert [(work["mangled_name"], work["count"]) for work in report["top_gpu_work"]] == [
        ("_Z7producelPf", 10),
        ("_Z4spinl", 10),
    ]
    assert report["top_gpu_work"][0]["location"]["line"] == line_of("verdicts.c", "costliest-node")
    assert report["gpu_work_s"] == pytest.approx(0.4, rel=0.01)
    assert "_Z7producelPf" in report["next_command"]
    assert "--graph-nodes" not in trace.text()
    assert "Record with --graph-nodes" in sim.run("verdicts", "graph_bound").text()


def test_without_debug_info_the_function_is_named_with_a_hint(sim, tmp_path):
    subprocess.run(["objcopy", "--strip-debug", sim.program("verdicts"), tmp_path / "app"], check=True)
    text = sim.run(tmp_path / "app", "gpu_bound").text()
    assert "gpu_bound (app+0x" in text
    assert "Build with -g" in text


@pytest.mark.parametrize(
    ("scenario", "mode", "status"), [("only_starts", "full", "empty"), ("gpu_bound", "light", "incomplete")]
)
def test_no_data_is_never_healthy(sim, scenario, mode, status):
    trace = sim.run("verdicts", scenario, mode=mode)
    assert trace.report()["status"] == status
    assert "healthy" not in trace.text()


def test_a_recording_that_never_started_says_so(sim):
    assert "Recording never started" in sim.run("basic", options=["--capture-range"]).stderr


def test_a_run_without_cuda_gets_an_empty_report_with_the_usual_keys(sim, recorded):
    report = sim.run("true").report()
    assert (report["status"], report["findings"]) == ("empty", [])
    assert "true never used CUDA" in report["verdict"]
    assert report.keys() == recorded(*GPU_BOUND).report().keys()


def test_a_folder_of_traces_names_one(recorded, cuwhy, tmp_path):
    shutil.copytree(recorded(*GPU_BOUND).path, tmp_path / "first")
    assert f"did you mean {tmp_path / 'first'}?" in cuwhy("report", tmp_path).stderr


def test_overlapping_kernels_share_no_more_than_the_whole(cuwhy, tmp_path):
    with WrittenTrace(tmp_path / "a.db") as trace:
        for stream, name in enumerate(["long", "long", "long", "other"], 2):
            trace.add("streams", id=stream, context_id=1, device=0, kind="non-blocking")
            trace.kernel(name, 100 * stream, gpu=(1000, 10**9), stream_id=stream)
    rows = [line.split() for line in cuwhy("report", "--all", tmp_path).stdout.splitlines()]
    assert ["3.0", "s", "75%", "3", "long"] in rows


def two_gpus(path, second):
    """GPU 0 works for the first second. `second` is the (start, duration) of GPU 1's kernel."""
    with WrittenTrace(path / "a.db") as trace:
        for device, gpu in enumerate([(1000, 10**9), second]):
            trace.add("devices", id=device, name="Some GPU")
            trace.add("streams", id=2 + device, context_id=2 + device, device=device, kind="non-blocking")
            trace.kernel("step", 100 * (1 + device), gpu=gpu, stream_id=2 + device)
    return path


def test_gpus_that_take_turns_are_each_half_busy(cuwhy, tmp_path):
    text = cuwhy("report", two_gpus(tmp_path, (10**9, 10**9))).stdout
    assert "on average each of its 2 GPUs worked for 1.0 s (50%)" in text
    assert "GPU 0 for 1.0 s (50%), GPU 1 for 1.0 s (50%)" in text
    assert "often wait while another works" in text


def test_gpus_that_work_together_and_one_that_is_barely_touched_raise_no_doubt(cuwhy, tmp_path):
    together = cuwhy("report", two_gpus(tmp_path / "a", (1000, 10**9))).stdout
    assert "2 GPUs worked for 1.0 s (100%). It is GPU-bound: only" in together
    touched = cuwhy("report", two_gpus(tmp_path / "b", (1000, 5000))).stdout
    assert "the GPU worked for 1.0 s (100%). It is GPU-bound: only" in touched


def test_a_loss_is_shown(recorded, tmp_path):
    trace = edited(
        recorded(*GPU_BOUND), tmp_path / "t", "INSERT INTO loss_log VALUES ('calls', 1200, 'disk full')"
    )
    assert "Not recorded: calls (1,200): disk full" in trace.text()


def test_from_and_to_narrow_the_report(recorded):
    report = recorded(*GPU_BOUND).report("--from", "0.2", "--to", "0.5")
    assert report["wall_s"] == pytest.approx(0.3, abs=0.001)
    assert report["verdict"].startswith("In the part from 0.2 s up to 0.5 s, verdicts: ")


def test_sql_keeps_to_a_part_of_one_process(cuwhy, tmp_path):
    with WrittenTrace(tmp_path / "a.db") as trace:
        for second, name in enumerate(["early", "inside", "late"]):
            trace.kernel(name, 1 + second * 10**9)
            trace.range(name, 1 + second * 10**9, 10)
    query = "SELECT name FROM kernels UNION ALL SELECT name FROM ranges"
    part = ["sql", "--format", "json", "--from", "0.5", "--to", "1.5", tmp_path, query]
    assert printed_rows(cuwhy(*part)) == [("inside",)] * 2
    shutil.copy(tmp_path / "a.db", tmp_path / "b.db")
    assert_refused(cuwhy(*part), "one process")


def test_the_first_real_error_is_named_with_the_launch_before_it(sim):
    text = sim.run("verdicts", "kernel_fault", status=1).text()
    assert "It exited with status 1." in text
    assert f"First CUDA error: cudaDeviceSynchronize at {at('verdicts.c', 'failed-sync')}" in text
    assert "cudaErrorIllegalAddress" in text
    assert f"produce at {at('verdicts.c', 'faulty-launch')}" in text
    assert "healthy" not in text


def test_a_crash_names_its_signal_and_the_work_in_flight(sim):
    with sim.start("endings", "crash_when_told", "segfault") as job:
        job.wait_for("launched")
        job.resume()
        verdict = job.finish(None).stderr
    assert "ended by SIGSEGV" in verdict
    assert f"In flight: spin at {at('endings.c', 'in-flight')}" in verdict


@pytest.mark.parametrize(("lasted_ns", "waits_for"), [(5_000, "driver"), (3_000_000_000, "queue")])
def test_only_a_launch_that_lasts_waits_for_the_queue(cuwhy, tmp_path, lasted_ns, waits_for):
    with WrittenTrace(tmp_path / "a.db", ending="cut-short", signal=11, ended_ns=1000 + lasted_ns) as trace:
        api_id = trace.add("apis", name="cudaGraphLaunch", kind="graph-launch")
        trace.add("unfinished", what="call", api_id=api_id, start_ns=1000, stream_id=1)
    (process,) = json.loads(cuwhy("report", "--json", tmp_path).stdout)["processes"]
    assert [call["waits_for"] for call in process["unfinished"]] == [waits_for]


def test_a_running_program_names_the_kernel_that_it_waits_for(sim):
    with sim.start("verdicts", "long_kernel") as job:
        job.wait_for("launched")
        job.resume()
        text = job.trace.blocked_text(1)
    assert "still running" in text
    assert f"cudaDeviceSynchronize at {at('verdicts.c', 'endless-sync')}" in text
    assert f"the last work queued is spin at {at('verdicts.c', 'endless')}" in text


def test_a_running_program_names_the_callback_that_it_waits_for(sim):
    with sim.start("endings", "stuck_callback") as job:
        job.wait_for("stuck")
        text = job.trace.blocked_text(2)
    assert f"cudaStreamSynchronize at {at('endings.c', 'stuck-sync')}" in text
    assert f"It waits for the callback enqueued at {at('endings.c', 'stuck-callback')}" in text


def test_the_gil_deadlock_is_explained(sim):
    with sim.start("interpreter.py", "gil_deadlock") as job:
        job.wait_for("waiting")
        eventually(lambda: job.trace.files)
        text = job.trace.blocked_text(2)
    assert f"the callback enqueued at {at('interpreter.py', 'enqueue')}" in text
    assert f"deadlock: cudaStreamSynchronize at {at('interpreter.py', 'wait')} holds the GIL" in text


@pytest.mark.parametrize("program", [CHURN, GPU_BOUND])
@pytest.mark.parametrize("form", ["--all", "--markdown", "--json"])
def test_names_stay_text(recorded, tmp_path, program, form):
    text = with_hostile_names(recorded(*program), tmp_path / "t").text(form)
    assert "onerror" in text
    assert all(line.isprintable() for line in text.split("\n"))
    if form == "--json":
        assert json.loads(text)["losses"][0]["kind"].startswith("</script>")
    if form == "--markdown":
        assert not any("><img" in line for line in text.splitlines() if not line.startswith("    "))


ODD_VALUES = (
    "NULL",
    "0",
    "-1",
    "9223372036854775807",
    "-9223372036854775807",
    "1e999",
    "4294967296",
    ":name",
)
SHOWN_COLUMNS = {
    "meta": ["value"],
    "call_log": [
        "api_id",
        "thread_id",
        "start_ns",
        "duration_ns",
        "stack_id",
        "stream_id",
        "result",
        "flags",
    ],
    "gpu_times": ["start_ns", "duration_ns"],
    "callback_runs": ["thread_id", "start_ns", "duration_ns"],
    "streams": ["device", "kind"],
    "apis": ["name", "kind"],
    "frame_symbols": ["line", "file"],
    "unfinished": ["what", "start_ns", "api_id", "stack_id", "gil"],
}


@pytest.mark.parametrize("seed", range(12))
def test_inconsistent_rows_crash_no_output(recorded, cuwhy, tmp_path, seed):
    choose = random.Random(seed)
    sound = recorded("host_faults", "long_callbacks", "slow")
    edits = [
        "INSERT INTO unfinished SELECT 'call', id, api_id, 1, start_ns, 1, 1, 1, 'held' FROM call_log LIMIT 9"
    ]
    for table, columns in choose.sample(sorted(SHOWN_COLUMNS.items()), 4):
        column = choose.choice(columns)
        share = f"unicode(substr(quote({column}), -2)) % 3 = {choose.randrange(3)}"
        edits.append(f"UPDATE {table} SET {column} = {choose.choice(ODD_VALUES)} WHERE {share}")
    path = edited(sound, tmp_path / "t", *edits).path
    for command in (
        ["report", "--all"],
        ["report", "--html", "-"],
        ["diff", "--all", sound.path],
        ["export"],
    ):
        done = cuwhy(*command, path)
        assert (done.returncode, done.stderr.count("\n")) in ((0, 0), (2, 1)), (command, done.stderr)
    assert done.returncode or json.loads(done.stdout)["traceEvents"]


def test_one_bad_file_does_not_hide_the_rest(recorded, cuwhy, tmp_path):
    folder = shutil.copytree(recorded(*CHURN).path, tmp_path / "t")
    (folder / "a-broken.db").write_text("no trace")
    done = cuwhy("report", folder)
    assert done.returncode == 0
    assert "allocation-churn" in done.stdout
    assert "Left out: " in done.stdout
    assert "a-broken.db" in done.stdout


@pytest.mark.parametrize(
    "options",
    [
        ("--json", "--markdown"),
        ("--from", "2", "--to", "1"),
        ("--range", "absent"),
        ("--html", "/absent/x.html"),
    ],
)
def test_bad_options_get_one_line(recorded, cuwhy, options):
    done = cuwhy("report", *options, recorded(*CHURN).path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)


def test_html_never_replaces_a_trace(recorded, cuwhy):
    trace = recorded(*CHURN)
    assert cuwhy("report", "--html", trace.files[0], trace.path).returncode == 2
    assert trace.report()["findings"]


def test_every_rule_has_a_page_with_code(cuwhy):
    rules = [line.split()[0] for line in cuwhy("explain").stdout.splitlines() if line.startswith("  ")]
    assert sorted(rules) == sorted(page.stem for page in (ROOT / "docs/rules").glob("*.md"))
    for rule in rules:
        page = cuwhy("explain", rule.upper().replace("-", "_")).stdout
        assert rule in page.splitlines()[0]
        assert "\n    " in page


@pytest.mark.parametrize(
    "name",
    [
        "launch-bound/item-loop",
        "hidden-sync/device-wide",
        "pageable-copy/round-trip",
        "slow-jit/replanning",
        "gpu-idle/garbage-collection",
        "gpu-idle/no-core",
    ],
)
def test_explain_takes_a_rule_with_its_cause(cuwhy, name):
    assert f"- `{name.split('/')[1]}`" in cuwhy("explain", name).stdout


def test_explain_suggests_the_nearest_rule(cuwhy):
    done = cuwhy("explain", "churn")
    assert done.returncode == 2
    assert "did you mean allocation-churn?" in done.stderr


def test_explain_sums_up_each_rule_and_knows_start_up(cuwhy):
    assert all(line.endswith(".") for line in cuwhy("explain").stdout.splitlines()[2:])
    assert "only once" in cuwhy("explain", "start-up").stdout


def test_every_verb_reads_a_path_with_awkward_characters(recorded, cuwhy, tmp_path):
    path = shutil.copytree(recorded(*GPU_BOUND).path, tmp_path / "a b:\u00fc?#%41")
    for words in (["report"], ["stats"], ["check"], ["export"], ["diff", path], ["report", "--html", "-"]):
        done = cuwhy(*words, path)
        assert (done.returncode, done.stderr) == (0, ""), words


def test_no_sources_needs_a_page(recorded, cuwhy):
    assert "needs --html" in cuwhy("report", "--no-sources", recorded(*GPU_BOUND).path).stderr
