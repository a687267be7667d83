//! The lock and the published files under git's merges and checkouts.

use crate::project::Project;

/// `left` and `right` stand side by side in the lock, and both take `data`.
const STUDY: &str = "stages:
  data: {files: [data.sh], cmd: 'sh data.sh > $out/d'}

  left: {inputs: {data: data}, files: [left.txt], cmd: 'cat $data/d left.txt > $out/f', publish: out/left}

  right: {inputs: {data: data}, files: [right.txt], cmd: 'cat $data/d right.txt > $out/f', publish: out/right}

";
const PAPER: &str = "  paper: {inputs: {a: left, b: right}, cmd: 'cat $a/f $b/f | paste -s > $out/paper.pdf', publish: out/paper}\n";

fn committed(pipeline: &str) -> Project {
    let project = Project::new(pipeline);
    project.write("data.sh", "echo 0");
    project.write("left.txt", "1\n");
    project.write("right.txt", "2\n");
    project.ok("lock --run");
    project.commit();
    project
}

/// Makes one edit on a branch and the other on main, locks each, and merges. Returns git's exit code.
fn merge(project: &Project, theirs: impl Fn(), ours: impl Fn()) -> i32 {
    for (checkout, edit) in [("-b other", &theirs as &dyn Fn()), ("main", &ours)] {
        project.tool(&format!("git checkout -q {checkout}"));
        edit();
        assert!(!project.ok("lock --run").stderr.contains("warning"));
        project.commit();
    }
    project.git("merge other").code
}

#[test]
fn branches_that_change_different_stages_merge_into_the_lock_of_both() {
    let added = "  zeta: {inputs: {data: data}, cmd: 'cp $data/d $out', publish: out/zeta}\n";
    let edits: [&dyn Fn(&Project); 5] = [
        &|project| project.write("left.txt", "10\n"),
        &|project| project.edit("  left: {", "  left: {matrix: {i: [1, 2]}, "),
        &|project| project.write("data.sh", "echo 0 # with the same output"),
        &|project| project.write("pipeline.yaml", project.read("pipeline.yaml") + added),
        &|project| {
            project.write("left.txt", "10\n");
            project.edit("publish: out/left", "publish: out/renamed");
        },
    ];
    for (number, edit) in edits.iter().enumerate() {
        let project = committed(STUDY);
        let right = || project.write("right.txt", "20\n");
        assert_eq!(
            merge(&project, || edit(&project), right),
            0,
            "edit {number}"
        );
        project.ok("verify");
        project.ok("lock --run");
        assert_eq!(project.tool("git status --porcelain"), "", "edit {number}");
    }
}

#[test]
fn one_command_mends_a_conflict_in_the_lock_and_the_published_files() {
    for (style, has_cache) in [("merge", true), ("diff3", false)] {
        let project = committed(&format!("{STUDY}{PAPER}"));
        project.tool(&format!("git config merge.conflictStyle {style}"));
        let left = || project.write("left.txt", "10\n");
        assert_eq!(
            merge(&project, left, || project.write("right.txt", "20\n")),
            1
        );
        assert!(project.read("out/paper/paper.pdf").contains("<<<<<<<"));
        assert!(project.read("pipeline.lock").contains("<<<<<<<"));
        project
            .exits(1, "verify")
            .says("`respline lock --run` mends");
        if !has_cache {
            std::fs::remove_dir_all(project.path("cache")).unwrap();
        }
        assert!(!project.ok("lock --run").stderr.contains("warning"));
        assert_eq!(project.read("out/paper/paper.pdf"), "0\t10\t0\t20\n");
        assert_eq!(project.files("out").len(), 3);
        project.commit();
        project.cloned().ok("verify --recompute");
    }
}

#[test]
fn a_run_publishes_whatever_a_merge_has_done_to_the_lock() {
    for settle in ["git status", "git checkout --theirs pipeline.lock"] {
        let project = committed(&format!("{STUDY}{PAPER}"));
        let left = || project.write("left.txt", "10\n");
        assert_eq!(
            merge(&project, left, || project.write("right.txt", "20\n")),
            1
        );
        let broken = project.files("out/paper").pop_first().unwrap().1;
        project.tool(settle);
        assert!(!project.ok("run").stderr.contains("warning"));
        assert_eq!(project.read("out/paper/paper.pdf"), "0\t10\t0\t20\n");
        assert!(project.files("cache/kept").values().any(|it| *it == broken));
    }
}

#[test]
fn lock_refuses_a_published_file_that_is_not_the_result() {
    let project = committed(STUDY);
    let lock = project.read("pipeline.lock");
    project.write("out/left/f", "<<<<<<< HEAD\n");
    project
        .exits(1, "lock")
        .says("`out/left/f` is not the result of left");
    std::fs::remove_file(project.path("out/left/f")).unwrap();
    project
        .exits(1, "lock")
        .says("`out/left/f` is not the result of left");
    assert_eq!(project.read("pipeline.lock"), lock);
}

#[test]
fn lock_refuses_another_executable_bit_and_with_run_mends_it() {
    let author = committed(STUDY);
    for project in [author.cloned(), author] {
        project.ok("run");
        project.tool("chmod +x out/left/f");
        project
            .exits(1, "lock")
            .says("`out/left/f` is not the result of left");
        project.ok("lock --run");
        project.ok("verify");
    }
}

#[test]
fn a_file_that_was_resolved_by_hand_is_replaced_aloud() {
    let project = committed(&format!("{STUDY}{PAPER}"));
    let left = || project.write("left.txt", "10\n");
    merge(&project, left, || project.write("right.txt", "20\n"));
    project.write("out/paper/paper.pdf", "mine");
    let printed = project.ok("lock --run");
    let (_, rest) = printed.stderr.split_once("it is kept as `").unwrap();
    assert_eq!(project.read(rest.split('`').next().unwrap()), "mine");
    assert_eq!(project.read("out/paper/paper.pdf"), "0\t10\t0\t20\n");
}

#[test]
fn an_earlier_result_that_git_has_restored_is_replaced() {
    for (line, is_clone) in [("run", false), ("lock --run", false), ("lock --run", true)] {
        let author = committed(STUDY);
        let project = if is_clone { author.cloned() } else { author };
        for content in ["10\n", "100\n"] {
            project.write("left.txt", content);
            project.ok(line);
            project.commit();
        }
        for commit in ["HEAD~2", "HEAD~1"] {
            project.tool(&format!("git checkout {commit} -- out"));
            assert!(!project.ok("run").stderr.contains("warning"));
            assert_eq!(project.read("out/left/f"), "0\n100\n");
            assert_eq!(project.files("out").len(), 2);
        }
    }
}
