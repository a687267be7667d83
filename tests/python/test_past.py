"""Past results, archives and checks, on a project of plain commands that git tracks."""

import subprocess

import pandas as pd
import pytest
import respline

PIPELINE = """
stages:
  fit:
    matrix: {seed: [1, 2]}
    files: [fit.sh]
    cmd: echo "fitting $seed"; sh fit.sh > "$out/scores.csv"
  scores: {uses: table, inputs: {table: fit}, gather: all, publish: reports/scores}
  plot: {uses: figure, inputs: {table: fit}, gather: all, with: {plot: scatter, x: seed, y: score}, publish: reports/plot}
"""
FIRST = "echo score; echo 0.$seed\n"
SECOND = "echo score; echo 0.9$seed\n"


def git(folder, *words):
    subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *words], cwd=folder, check=True)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "study"
    folder.mkdir()
    (folder / "pipeline.yaml").write_text(PIPELINE)
    (folder / "fit.sh").write_text(FIRST)
    assert respline.Project(folder).command("lock", "--run")["files"] == 8
    for words in [["init", "-q"], ["add", "."], ["commit", "-qm", "First"], ["tag", "submitted"]]:
        git(folder, *words)
    return folder


@pytest.fixture
def project(folder):
    """It has moved on since the tag."""
    (folder / "fit.sh").write_text(SECOND)
    project = respline.Project(folder)
    project.run()
    return project


def test_a_tag_names_its_tables_figures_logs_and_scripts(project, folder, tmp_path):
    assert list(project.table("scores").score) == [0.91, 0.92]
    assert list(project.table("scores", at="@submitted").score) == [0.1, 0.2]
    git(folder, "checkout", "reports")
    assert project.figure("plot", at="@submitted").content == (folder / "reports/plot/figure.svg").read_bytes()
    assert project.figure("plot", at="@submitted") != project.figure("plot")
    assert [task["stdout"] for task in project.log("fit", at="@submitted", where={"seed": 2})] == ["fitting 2\n"]
    [script] = project.files("fit", tmp_path / "then", sources=True, at="@submitted")
    assert script.read_text() == FIRST


def test_history_and_diff_say_what_changed(project):
    assert [run["run"] for run in project.history()] == ["@0", "@1"]
    assert len(project.history(1)) == 1
    differences = project.diff("@submitted", "@0")
    assert {task["task"] for task in differences} == {"fit (seed=1)", "fit (seed=2)", "scores", "plot"}
    assert f"+{SECOND.strip()}" in differences[0]["edits"][0]["lines"]


def test_an_archive_is_read_apart_from_any_project(project, folder, tmp_path, monkeypatch):
    project.archive("scores", "plot", to=tmp_path / "sent.zip", at="@submitted")
    # The project in the working folder has newer results of the same names.
    monkeypatch.chdir(folder)
    archive = respline.Archive("../sent.zip")
    assert list(archive.table("scores").score) == [0.1, 0.2]
    assert archive.figure("plot") == project.figure("plot", at="@submitted")
    copy = tmp_path / "attachment.svg"
    copy.write_bytes(archive.figure("plot").content)
    assert [task["stage"] for task in archive.lineage(copy)] == ["fit", "fit", "plot"]
    with pytest.raises(respline.UsageError, match="no archive"):
        respline.Archive("absent.zip")
    with pytest.raises(respline.UsageError, match="respline.Archive"):
        respline.Project("../sent.zip")


def test_a_clone_reads_a_tag_from_a_remote(project, folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    respline.Project(folder, remote="shared").command("push", "--at", "@submitted")
    git(tmp_path, "clone", "-q", "study", "clone")
    clone = respline.Project("clone", remote="shared", cache="elsewhere")
    monkeypatch.chdir(folder)
    assert list(clone.table("scores", at="@submitted").score) == [0.1, 0.2]
    assert clone.run() == respline.Run(ran=0, cached=4)
    assert (tmp_path / "elsewhere").is_dir() and not (tmp_path / "clone/cache").exists()


def test_a_verification_is_true_only_if_it_passed(folder):
    project = respline.Project(folder)
    passed = project.verify()
    assert passed and passed.verdicts == {"lock": "identical", "unpublished": "identical"}
    assert project.verify(rerun=True).verdicts["rerun"] == "identical"
    assert project.verify(sample="5s", seed=0).seed == 0

    (folder / "fit.sh").write_text("echo score; echo 0.${seed}01\n")
    assert not project.verify() and project.verify().verdicts["lock"] == "not made"
    failed = project.verify("scores", recompute=True)
    findings = pd.DataFrame(failed.findings).set_index("path")
    assert not failed and findings.verdict["reports/scores/table.csv"] == "differs"
    assert "`score` moved" in findings.detail["reports/scores/table.csv"]
    close = project.verify("fit", where={"seed": 1}, recompute=True, tolerance=0.1)
    [finding] = close.findings
    assert close and (finding.stage, finding.axes, finding.verdict) == ("fit", {"seed": 1}, "within tolerance")
    with pytest.raises(respline.UsageError, match="did you mean `scores`"):
        project.verify("score")
