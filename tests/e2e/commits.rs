//! A commit or a tag names its results, in the author's folder and in a co-author's clone.

use serde_json::Value;

use crate::project::{GIT_SETTINGS, Printed, Project, seal};

/// `test` is not published.
const STUDY: &str = r#"stages:
  fit: {matrix: {seed: [0, 1]}, files: [fit.sh], cmd: sh fit.sh}
  test: {uses: table, inputs: {table: fit}, gather: all}
  paper: {inputs: {test: test}, cmd: cp $test/table.csv $out/paper.txt, publish: out}"#;

fn script(p: &str) -> String {
    format!("echo fitting {p}\necho '{{\"p\": {p}}}' > $out/m.json\n")
}

/// Edits, runs, locks and commits.
fn experiment(project: &Project, p: &str) -> String {
    project.write("fit.sh", script(p));
    project.ok("lock --run");
    project.commit()
}

fn p_at(project: &Project, arguments: &str) -> String {
    project.cells(&format!("test --at {arguments}"), &["p"])
}

/// The first commit has the tag `submitted`, and a third experiment is not committed.
fn two_commits() -> (Project, [String; 2]) {
    let project = Project::new(STUDY);
    let first = experiment(&project, "0.1");
    project
        .git("tag -a submitted -m sent")
        .expecting(0, "git tag");
    let second = experiment(&project, "0.009");
    project.write("fit.sh", script("0.5"));
    project.ok("run");
    (project, [first, second])
}

/// A folder for a remote, and the flag that names it.
pub fn remote() -> (Project, String) {
    let shared = Project::empty();
    let flag = format!("--remote {}", shared.path("").display());
    (shared, flag)
}

#[test]
fn each_name_that_git_resolves_gives_the_results_that_its_commit_locked() {
    let (project, [first, second]) = two_commits();
    for name in [
        &first[..7],
        &first,
        "submitted",
        "HEAD~1",
        "main^",
        "tags/submitted",
    ] {
        assert_eq!(p_at(&project, &format!("@{name}")), "0.1 0.1", "{name}");
    }
    for name in [&second[..10], "HEAD", "main"] {
        assert_eq!(p_at(&project, &format!("@{name}")), "0.009 0.009", "{name}");
    }
    project.ok("gc");
    project.write("pipeline.yaml", "stages: [broken");
    project.ok("log fit --at @submitted").prints("fitting 0.1");
    project.ok("export out/paper.txt then --at @submitted");
    assert_eq!(project.read("then/paper.txt"), "seed,p\n0,0.1\n1,0.1\n");
    project
        .ok("diff @submitted @HEAD")
        .prints("p: 0.1 -> 0.009")
        .prints("+echo fitting 0.009");
    assert_eq!(
        project.cells("fit --at @lock --where seed=1", &["p"]),
        "0.009"
    );
    for name in ["@nowhere", "@--all", "@HEAD:fit.sh"] {
        project
            .exits(1, &format!("show test --at={name}"))
            .says("no such commit");
    }
}

#[test]
fn a_name_of_both_a_run_and_a_tag_is_refused() {
    let (project, _) = two_commits();
    project.tool("git tag 2999-01-01 submitted");
    project
        .exits(2, "show test --at @2999-01-01")
        .says("`@tags/2999-01-01`");
    project.tool("git tag 1 submitted");
    project.exits(2, "show test --at @1").says("`@01`");
    assert_eq!(p_at(&project, "@01"), "0.009 0.009");
    project.tool("git tag 2024 submitted");
    assert_eq!(p_at(&project, "@2024"), "0.1 0.1");
}

#[test]
fn a_commit_with_no_lock_names_only_a_run_of_its_own_files() {
    let project = Project::new(STUDY);
    project.write("fit.sh", script("0.1"));
    project.ok("run");
    let commit = project.commit();
    project.write("fit.sh", script("0.009"));
    project.ok("run");
    project
        .exits(1, &format!("show test --at @{commit}"))
        .says("has no lock");
    project.tool("git checkout -q fit.sh");
    project.ok("run");
    project.write("fit.sh", script("0.5"));
    project.ok("run");
    assert_eq!(p_at(&project, "@HEAD"), "0.1 0.1");
}

#[test]
fn a_lock_of_format_1_names_the_run_that_published_its_files() {
    let project = Project::fixture("release-7ef6b0b");
    project.edit("  failing:", "  # failing:");
    // The fixture's runs must not seem to come after the commit, whatever this machine's clock says.
    project.commit();
    let mut amend = std::process::Command::new("git");
    amend
        .args(["commit", "--amend", "--no-edit"])
        .current_dir(project.path(""));
    amend
        .envs(GIT_SETTINGS)
        .env("GIT_COMMITTER_DATE", "2099-01-01T00:00:00Z");
    Printed::of(&mut amend).expecting(0, "git commit");
    let rows = project.rows("losses --at @0");
    project.edit("seeds: [0, 1]", "seeds: [2]");
    project.ok("run losses");
    assert_eq!(project.rows("losses --at @HEAD"), rows);
    std::fs::remove_dir_all(project.path("cache")).unwrap();
    project.exits(1, "show losses --at @HEAD").says("format 1");
}

#[test]
fn a_co_author_gets_a_tags_results_and_its_scripts() {
    let ((author, _), (_shared, remote)) = (two_commits(), remote());
    author.ok("gc --keep-runs 1");
    let clone = author.cloned();
    clone
        .exits(1, &format!("show test --at @submitted {remote}"))
        .says("`respline push --at`");
    author.ok(&format!("push --at @submitted {remote}"));
    author.ok(&format!("push --at @HEAD {remote}"));
    let lineage = |project: &Project, more: &str| {
        project.shared_lineage(&format!("paper --at @submitted {more}"))
    };
    assert_eq!(lineage(&clone, &remote), lineage(&author, ""));
    assert_eq!(p_at(&clone, &format!("@submitted {remote}")), "0.1 0.1");
    clone
        .ok(&format!("diff @submitted @HEAD {remote}"))
        .prints("-echo fitting 0.1\n");

    let clone = author.cloned();
    clone
        .ok(&format!("pull test --at @submitted {remote}"))
        .says("1 of 1 tasks");
    assert_eq!(p_at(&clone, "@submitted"), "0.1 0.1");

    let clone = author.cloned();
    clone.write("sent.txt", "seed,p\n0,0.1\n1,0.1\n");
    clone
        .ok(&format!(
            "export sent.txt then --sources --lineage {remote}"
        ))
        .says("this is `out/paper.txt` as of commit");
    assert_eq!(clone.read("then/fit/fit.sh"), script("0.1"));
}

#[test]
fn a_push_serves_a_lock_whether_it_comes_before_or_takes_only_a_part() {
    for steps in [["push", "lock"], ["lock", "push fit --where seed=1"]] {
        let (author, (_shared, remote)) = (Project::new(STUDY), remote());
        author.write("fit.sh", script("0.1"));
        author.ok("run");
        for step in steps {
            author.ok(&format!("{step} {remote}"));
        }
        author.commit();
        let arguments = format!("fit --where seed=1 --at @HEAD {remote}");
        assert_eq!(author.cloned().cells(&arguments, &["p"]), "0.1");
    }
}

#[test]
fn a_clone_that_runs_a_commit_has_its_results() {
    let (author, _) = two_commits();
    let clone = author.cloned();
    clone.exits(1, "diff @HEAD @HEAD").says("not in the cache");
    clone.ok("run");
    assert_eq!(p_at(&clone, "@HEAD"), "0.009 0.009");
}

#[test]
fn a_commit_keeps_its_code_though_the_outputs_were_made_under_an_earlier_key() {
    let project = Project::new(STUDY);
    experiment(&project, "0.1");
    let edited = script("0.1") + "# with the same outputs\n";
    project.write("fit.sh", &edited);
    project.ok("lock --run");
    project.commit();
    experiment(&project, "0.2");
    project.ok("export paper then --sources --lineage --at @HEAD~1");
    assert_eq!(project.read("then/fit/fit.sh"), edited);
}

#[test]
fn a_commit_names_the_very_bytes_of_a_task_that_is_not_deterministic() {
    let author = Project::new("stages: {a: {cmd: 'echo t > $out/t.csv; date +%N >> $out/t.csv'}}");
    let (_shared, remote) = remote();
    author.ok("lock --run");
    author.ok(&format!("push {remote}"));
    author.commit();
    let (locked, clone) = (author.rows("a"), author.cloned());
    clone.ok("run");
    clone.exits(1, "show a --at @HEAD").says("not in the cache");
    assert_eq!(clone.rows(&format!("a --at @HEAD {remote}")), locked);
    author.tool("git tag sent");
    author.ok("lock --run");
    author.ok("run --force");
    author.ok("lock");
    author.ok("gc --keep-runs 0");
    assert_eq!(author.rows("a --at @sent"), locked);
}

#[test]
fn a_merge_of_a_stage_with_newer_inputs_keeps_the_inputs_that_it_had() {
    let project = Project::new(STUDY);
    experiment(&project, "0.1");
    project.tool("git checkout -q -b other");
    let copy = "stages:\n  zeta: {inputs: {fit: fit}, gather: all, cmd: cat $fit/*/m.json > $out/all, publish: z}";
    project.edit("stages:", copy);
    experiment(&project, "0.1");
    project.tool("git checkout -q main");
    experiment(&project, "0.009");
    project.git("merge other").expecting(0, "git merge");
    project.exits(1, "verify").prints("not made: z/all");
    project
        .exits(1, "lineage zeta --at @HEAD")
        .says("zeta had earlier inputs");
    project.ok("export zeta then --sources --lineage --at @lock");
    assert_eq!(project.read("then/fit/fit.sh"), script("0.1"));
    assert_eq!(project.cells("fit --at @HEAD", &["p"]), "0.009 0.009");
}

#[test]
fn a_project_may_lie_in_a_folder_of_its_repository() {
    let project = Project::empty();
    project.write("a paper/study.yaml", STUDY.replace("fit.sh", "../fit.sh"));
    let call = |line: &str| {
        let mut command = project.command(line);
        Printed::of(command.args(["-f", "a paper/study.yaml"])).expecting(0, line)
    };
    for p in ["0.1", "0.009"] {
        project.write("fit.sh", script(p));
        call("lock --run");
        project.commit();
    }
    call("show test --at @HEAD~1 --csv").prints("0,0.1\n");
    for at in ["", "--at @HEAD~1"] {
        let archived = call(&format!("export paper a.zip --archive --force --json {at}")).json();
        assert_eq!(
            archived["sources"],
            serde_json::json!(["../fit.sh", "study.lock", "study.yaml"])
        );
    }
}

#[test]
fn an_axis_value_with_a_comma_stays_one_value_where_no_graph_was_stored() {
    for value in ["huber, δ = 1", "a, b", "l1, l2=0.5"] {
        // The two tasks of `b` have one key, so only the journal names the second.
        let project = Project::new(&format!(
            "stages:\n  b: {{uses: dataset, matrix: {{loss: {{plain: {{function: sine}}, '{value}': {{function: sine}}}}, grid: [5]}}}}"
        ));
        project.ok("run");
        let axes = |project: &Project| {
            let tasks = project.json("lineage b --at @0")["tasks"].clone();
            let mut all = Vec::from_iter(tasks.as_array().unwrap().iter().map(|task| {
                assert_eq!(task["axes"].as_object().unwrap().len(), 2, "{task}");
                task["axes"]["loss"].as_str().unwrap().to_owned()
            }));
            all.sort();
            all
        };
        let stored = axes(&project);
        for name in project
            .files("cache/v1/runs")
            .into_keys()
            .filter(|it| it.ends_with(".graph"))
        {
            project.write(&format!("cache/v1/runs/{name}"), seal(&Value::Null));
        }
        assert_eq!(axes(&project), stored);
    }
}

#[test]
fn a_commit_with_an_older_lock_means_the_run_that_fits_it_or_nothing() {
    let (author, (_shared, remote)) = (Project::new(STUDY), remote());
    experiment(&author, "0.1");
    author.ok(&format!("push {remote}"));
    author.write("fit.sh", script("0.2"));
    author.commit();
    author
        .exits(1, "show test --at @HEAD")
        .says("`fit.sh` differs");
    author.ok("run fit");
    author.exits(1, "show test --at @HEAD");
    author.ok("run");
    assert_eq!(p_at(&author, "@HEAD"), "0.2 0.2");

    author.write("fit.sh", script("0.3"));
    author.ok("run");
    author.commit();
    author.tool("git tag sent");
    author
        .cloned()
        .exits(1, &format!("show test --at @sent {remote}"))
        .says("`fit.sh` differs");
    experiment(&author, "0.4");
    experiment(&author, "0.5");
    author.ok("gc --keep-runs 1");
    assert_eq!(p_at(&author, "@sent"), "0.3 0.3");
    author.ok("diff @sent @HEAD").prints("p: 0.3 -> 0.5");
}

#[test]
fn every_kind_of_change_since_the_lock_is_seen() {
    const PIPELINE: &str = "stages:
  data: {uses: read, with: {file: t.csv}}
  each: {uses: read, matrix: {f: {glob: d/*.csv}}, with: {file: $f}}
  one: {matrix: {seed: [0, 1]}, with: {k: 1}, cmd: 'printf \"v\\n$k\\n\" > $out/t.csv'}
  all: {uses: table, inputs: {table: one}, gather: all, with: {sort: [seed]}}
  raw: {files: [raw], cmd: cp raw $out, publish: out}";
    let project = Project::new(PIPELINE);
    project.write("t.csv", "x\n1\n");
    project.write("d/a.csv", "y\n1\n");
    project.write("raw", "1");
    project.write(".gitignore", "/raw");
    project.ok("lock --run");
    project.commit();
    project.tool("git tag locked");
    for (file, from, to, change) in [
        ("d/a.csv", "1", "2", "`d/a.csv` differs"),
        ("t.csv", "1", "2", "`t.csv` differs"),
        ("pipeline.yaml", "k: 1", "k: 2", "`with.variables.k`"),
        ("pipeline.yaml", "cp raw", "cp -p raw", "`with.cmd` of raw"),
        ("pipeline.yaml", "[seed]", "[v]", "`with.sort` of all"),
        ("pipeline.yaml", "[0, 1]", "[0]", "one (seed=1) is gone"),
        ("pipeline.yaml", "[0, 1]", "[0, 1, 2]", "`inputs` of all"),
        ("out/raw", "1", "2", "`out/raw` differs"),
    ] {
        project.edit_file(file, from, to);
        project.commit();
        project.exits(1, "diff @locked @HEAD").says(change);
        project.tool("git reset -q --hard locked");
    }
    project.edit("stages:", "# A comment.\nstages:");
    project.write("t.csv", "x\n2\n");
    project.commit();
    assert_eq!(project.cells("all --at @HEAD", &["v"]), "1 1");
}

#[test]
fn what_git_does_to_a_file_is_no_change() {
    let project = Project::new(
        "stages: {a: {files: [big], cmd: 'printf \"v\\r\\n1\\r\\n\" > $out/t.csv', publish: out}}",
    );
    project.write(".gitattributes", "*.csv text\nbig filter=pointer\n");
    project.commit();
    project.tool("git config filter.pointer.clean cksum");
    project.write("big", "data");
    project.ok("lock --run");
    project.commit();
    assert_eq!(project.tool("git show HEAD:out/t.csv"), "v\n1\n");
    assert_ne!(project.tool("git show HEAD:big"), "data");
    assert_eq!(project.cells("a --at @HEAD", &["v"]), "1");
}

#[test]
fn a_tag_is_found_after_the_project_has_moved_but_not_for_a_copy() {
    let (project, _) = two_commits();
    project.tool("mkdir moved copy");
    project.tool("cp pipeline.yaml copy");
    project.commit();
    project
        .exits(
            1,
            "show test --at @submitted -f copy/pipeline.yaml --cache cache",
        )
        .says("has no lock");
    project.tool("git rm -rq copy");
    project.commit();
    project.tool("mv cache out fit.sh pipeline.yaml pipeline.lock moved");
    project.commit();
    assert_eq!(
        p_at(&project, "@submitted -f moved/pipeline.yaml"),
        "0.1 0.1"
    );
    let archived =
        project.json("export paper a.zip --archive --at @submitted -f moved/pipeline.yaml");
    assert_eq!(archived["sources"][0], "fit.sh");
}

#[test]
fn a_commit_keeps_its_result_in_a_remote_that_has_another_for_its_key() {
    let author = Project::new("stages: {a: {cmd: 'echo t > $out/t.csv; date +%N >> $out/t.csv'}}");
    let (_shared, remote) = remote();
    let mut commits = Vec::new();
    for (code, flags) in [(0, ""), (0, "--replace"), (1, "")] {
        author.ok("run --force");
        author.ok("lock");
        commits.push((author.commit(), author.rows("a")));
        author.exits(code, &format!("push {remote} {flags}"));
    }
    let clone = author.cloned();
    for (commit, rows) in commits {
        clone.ok(&format!("lineage a --at @{commit} {remote}"));
        assert_eq!(clone.rows(&format!("a --at @{commit} {remote}")), rows);
    }
}
