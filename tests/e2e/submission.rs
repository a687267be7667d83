//! The whole story of docs/tutorials/submission.md, with a real PDF and with every answer held to its value.

use serde_json::Value;

use crate::commits::remote;
use crate::project::Project;

const STUDY: &str = "stages:
  fit: {matrix: {seed: [1, 2]}, files: [fit.sh, raw.csv], cmd: sh fit.sh}
  guess: {files: [guess.sh], cmd: sh guess.sh}
  scores:
    inputs: {fit: fit, guess: guess}
    gather: all
    cmd: (echo method,accuracy; cat $fit/*/row $guess/row) > $out/scores.csv
  paper:
    uses: figure
    inputs: {table: scores}
    with: {plot: bar, x: method, y: accuracy}
    publish: reports";
const SUBMITTED_FIT: &str = "echo fit$seed,0.9$seed > $out/row";
const SUBMITTED_GUESS: &str = "echo guess,0.6 > $out/row";

fn edit(project: &Project, script: &str, text: &str) {
    project.write(script, text);
    assert!(!project.ok("lock --run").stderr.contains("warning"));
    project.commit();
}

/// Which runs and which code gave the numbers in `sent.pdf`?
fn answer(project: &Project, flags: &str) -> Value {
    project.ok(&format!("export sent.pdf made --lineage {flags}"));
    assert_eq!(project.read("made/fit/seed=2/row"), "fit2,0.92\n");
    assert_eq!(
        project.read("made/scores/scores.csv"),
        "method,accuracy\nfit1,0.91\nfit2,0.92\nguess,0.6\n"
    );
    let has_raw_data = project.path("raw.csv").exists();
    let code = project.call(&format!("export sent.pdf code --sources --lineage {flags}"));
    assert_eq!(
        (code.code == 0, project.path("code/fit/raw.csv").exists()),
        (has_raw_data, has_raw_data)
    );
    assert_eq!(project.read("code/fit/fit.sh"), SUBMITTED_FIT);
    assert_eq!(project.read("code/guess/guess.sh"), SUBMITTED_GUESS);
    project.shared_lineage(&format!("sent.pdf {flags}"))
}

#[test]
fn a_submitted_pdf_is_traced_from_a_clone_and_from_the_archive_alone() {
    let (author, (_shared, remote)) = (Project::new(STUDY), remote());
    author.write(".gitignore", "/raw.csv\n");
    author.write("raw.csv", "x\n1\n");
    author.write("guess.sh", "echo guess,0.5 > $out/row");
    edit(&author, "fit.sh", "echo fit$seed,0.8$seed > $out/row");
    author.tool("git checkout -q -b better-fit");
    edit(&author, "fit.sh", SUBMITTED_FIT);
    author.tool("git checkout -q main");
    edit(&author, "guess.sh", SUBMITTED_GUESS);
    author.git("merge better-fit").expecting(1, "git merge");
    edit(&author, "guess.sh", SUBMITTED_GUESS);
    author.ok("verify");
    author.tool("git tag submitted");
    let sent = std::fs::read(author.path("reports/figure.pdf")).unwrap();
    let lineage = author.shared_lineage("paper");

    edit(&author, "fit.sh", "echo fit$seed,0.7$seed > $out/row");
    edit(&author, "guess.sh", "echo guess,0.4 > $out/row");
    author.ok("gc");
    assert_eq!(
        author.cells("scores --at @HEAD~1", &["accuracy"]),
        "0.71 0.72 0.6"
    );
    author.ok("gc --keep-runs 1");
    author
        .exits(1, "show scores --at @HEAD~1")
        .says("not in the cache");
    author.ok(&format!("push --at @submitted {remote}"));
    let (clone, elsewhere) = (author.cloned(), Project::empty());
    let archive = elsewhere.path("submitted.zip");
    author.ok(&format!(
        "export paper {} --archive --at @submitted",
        archive.display()
    ));

    let at_tag = format!("{remote} --at @submitted");
    for (project, flags) in [
        (&author.cloned(), at_tag.as_str()),
        (&clone, &remote),
        (&elsewhere, "--remote submitted.zip"),
        (&author, ""),
    ] {
        project.write("sent.pdf", &sent);
        assert_eq!(answer(project, flags), lineage, "with `{flags}`");
    }
}
