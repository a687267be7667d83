"""The Python package, as installed from the wheel."""

import math
import os
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import respline

PIPELINE = """
params: {steps: 10, note: plain}
profiles: {quick: {steps: 5}}
stages:
  data: {uses: dataset, with: {function: sine, grid: 11}}
  network:
    uses: train
    inputs: {data: data}
    matrix: {width: [10, 20000], seed: 0..3}
    with: {model: shallow, stop: {max_steps: $steps}}
  figure:
    uses: figure
    inputs: {table: network}
    gather: all
    with: {plot: scaling, x: width, y: train_loss}
    publish: reports/losses
  theory: {uses: rf-theory, with: {psi1: [1, 2, infinite], psi2: 2}}
  echo:
    matrix: {label: ["a, b", "--x", inf, 😀]}
    with: {note: $note}
    cmd: printf %s "$note" > "$out/note.txt"; echo '{"one":1}' > "$out/t.json"
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "pipeline.yaml").write_text(PIPELINE)
    project = respline.Project(tmp_path)
    assert project.run(quiet=True) == respline.Run(ran=13, cached=0)
    return project


def test_a_table_has_the_axes_as_columns_in_either_library(project):
    where = {"width": np.int64(10), "seed": range(2)}
    frame = project.table("network", where=where)
    assert frame[["width", "seed", "steps"]].values.tolist() == [[10, 0, 10], [10, 1, 10]]
    assert project.table("network", where=where, library="polars")["train_loss"].to_list() == list(frame.train_loss)
    assert len(project.table("network", output="grid")) == 6 * 11


def test_infinity_is_a_number_among_numbers_and_text_among_text(project):
    for library in ["pandas", "polars"]:
        assert list(project.table("theory", library=library)["psi1"]) == [1, 2, math.inf]
    assert "inf" in list(project.table("echo").label)


def test_weights_give_the_networks_predictions(project):
    where = {"width": 10, "seed": 1}
    weights = project.weights("network", where=where)
    grid = project.table("network", output="grid", where=where)
    hidden = np.maximum(np.outer(grid.x, weights["w"]) + weights["b"], 0)
    np.testing.assert_allclose(hidden @ weights["a"], grid.y, atol=1e-12)


def test_weights_that_were_not_kept_can_be_asked_for(project):
    where = {"width": 20000, "seed": 1}
    with pytest.raises(respline.ResplineError, match="has no weights"):
        project.weights("network", where=where)
    with pytest.raises(respline.UsageError, match="choose one task"):
        project.weights("network")
    project.run("network", where=where, set={"network:weights": True})
    assert project.weights("network", where=where, set={"network:weights": True})["a"].shape == (20000,)


def test_profile_set_and_at_choose_other_results(project):
    project.run("network", profile="quick")
    project.run("network", set={"steps": 7})
    project.file.write_text(PIPELINE.replace("steps: 10", "steps: 3"))
    project.run()
    for choice, steps in [({}, 3), ({"profile": "quick"}, 5), ({"set": {"steps": 7}}, 7), ({"at": "@1"}, 10)]:
        assert set(project.table("network", **choice).steps) == {steps}


@pytest.mark.parametrize(
    "text",
    ["$steps", "$$steps", "$5", "$ a", "$a.b c", "a: [b", "007", "1e5", "true", "--force", '"😀\\', "$(touch x) $HOME"],
)
def test_text_stays_text(project, tmp_path, text):
    for label in ["a, b", "--x", "😀"]:
        choice = {"where": {"label": label}, "set": {"note": text}}
        project.run("echo", **choice)
        [note] = [file for file in project.files("echo", tmp_path / "out", **choice) if file.name == "note.txt"]
        assert note.read_text() == text


def test_a_figure_shows_in_a_notebook_and_has_a_lineage(project):
    published = (project.file.parent / "reports/losses/figure.svg").read_text()
    assert project.figure("figure")._repr_mimebundle_() == {"image/svg+xml": published}
    assert project.figure("figure").notes == (project.file.parent / "reports/losses/notes.txt").read_text() != ""
    assert project.figure("figure", output="figure.png").content.startswith(b"\x89PNG")
    assert [task["stage"] for task in project.lineage("reports/losses")] == ["data", *["network"] * 6, "figure"]


def test_a_command_gets_a_whole_float_as_a_whole_number(project, tmp_path):
    choice = {"where": {"label": "inf"}, "set": {"note": 1e4}}
    project.run("echo", **choice)
    project.files("echo", tmp_path / "out", **choice)
    assert [file.read_text() for file in (tmp_path / "out").rglob("note.txt")] == ["10000"]


def test_one_of_several_pictures_is_chosen_by_name(tmp_path):
    (tmp_path / "pipeline.yaml").write_text(
        """stages: {plots: {cmd: 'echo a > "$out/a.png"; echo b > "$out/b.png"'}}"""
    )
    project = respline.Project(tmp_path)
    project.run()
    assert project.figure("plots", output="a.png") == respline.Figure("a.png", b"a\n")
    with pytest.raises(respline.UsageError, match=r"one of \['a.png', 'b.png'\]"):
        project.figure("plots")


def test_a_run_counts_what_it_skipped_and_can_be_forced(tmp_path):
    (tmp_path / "pipeline.yaml").write_text("""
        stages:
          here: {cmd: 'echo 1 > "$out/x"'}
          absent: {optional: true, files: [raw.csv], cmd: 'cp raw.csv "$out"'}
    """)
    project = respline.Project(tmp_path)
    assert project.run() == respline.Run(ran=1, cached=0, skipped=1)
    assert project.run("here", force=True) == respline.Run(ran=1, cached=0)


def test_errors_carry_resplines_message(project, tmp_path):
    with pytest.raises(respline.UsageError, match="did you mean `network`"):
        project.run("netwrk")
    with pytest.raises(respline.ResplineError, match="there is no result yet"):
        project.table("network", set={"steps": 99})
    with pytest.raises(respline.UsageError, match="no pipeline"):
        respline.Project(tmp_path / "absent")
    project.file.write_text("stages: {broken: {cmd: 'echo [it broke] >&2; exit 3'}}")
    with pytest.raises(respline.ResplineError, match="it broke") as caught:
        project.run()
    assert not isinstance(caught.value, respline.UsageError)


def test_an_interrupt_ends_the_running_command(tmp_path):
    (tmp_path / "pipeline.yaml").write_text(f"stages: {{long: {{cmd: 'echo $$ > {tmp_path}/pid; exec sleep 600'}}}}")
    caller = subprocess.Popen([sys.executable, "-c", "import respline; respline.Project().run()"], cwd=tmp_path)
    mark = tmp_path / "pid"
    while caller.poll() is None and not (mark.exists() and mark.read_text()):
        time.sleep(0.05)
    caller.send_signal(signal.SIGINT)
    assert caller.wait(60) != 0
    with pytest.raises(ProcessLookupError):
        os.kill(int(mark.read_text()), 0)


def test_whole_numbers_beside_a_gap_stay_exact(tmp_path):
    (tmp_path / "pipeline.yaml").write_text("stages: {ids: {uses: read, with: {file: ids.csv}}}")
    (tmp_path / "ids.csv").write_text("id,n\n9007199254740993,1\n,2\n")
    project = respline.Project(tmp_path)
    project.run()
    for library in ["pandas", "polars"]:
        assert project.table("ids", library=library)["id"][0] == 9007199254740993
