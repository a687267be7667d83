//! respline replaces or removes only what it wrote.

use std::collections::BTreeSet;

use crate::project::{Project, wait_until};

fn writing(text: &str) -> String {
    format!("stages: {{a: {{cmd: 'printf {text} > $out/f.txt', publish: out}}}}")
}

fn contents(project: &Project, folder: &str) -> BTreeSet<String> {
    let files = project.files(folder).into_values();
    files
        .map(|bytes| String::from_utf8(bytes).unwrap())
        .collect()
}

#[test]
fn publishing_onto_a_tasks_own_input_is_refused() {
    let project = Project::new(
        "stages:
  raw: {files: [data/table.csv], cmd: 'cp data/table.csv \"$out\"'}
  table: {uses: table, inputs: {table: raw}, with: {columns: [x]}, publish: data}",
    );
    project.write("data/table.csv", "x,y\n1,2\n");
    for _ in 0..2 {
        project.exits(2, "run").says("is computed from that file");
    }
    project.ok("gc --keep-runs 0");
    assert_eq!(project.read("data/table.csv"), "x,y\n1,2\n");
}

#[test]
fn a_users_file_is_not_taken_for_ours_because_the_cache_has_its_content() {
    let project = Project::new(&writing("mine").replace("publish: out", "publish: elsewhere"));
    project.ok("run");
    project.write("out/f.txt", "mine");
    project.write("pipeline.yaml", writing("new"));
    project.ok("run").says("it is kept as `out/f.edited-");
    assert_eq!(
        contents(&project, "out"),
        ["mine", "new"].map(String::from).into()
    );
}

#[test]
fn a_users_file_that_happens_to_equal_a_result_stays_theirs() {
    for next in [writing("new"), "stages: {b: {cmd: 'true'}}".to_owned()] {
        let project = Project::new(&writing("mine"));
        project.write("out/f.txt", "mine");
        project.ok("run");
        project.write("pipeline.yaml", next);
        project.ok("run");
        project.ok("gc --keep-runs 0");
        assert!(contents(&project, "out").contains("mine"));
    }
}

#[test]
fn a_kept_copy_that_was_edited_in_turn_is_not_overwritten() {
    let project = Project::new(&writing("ours"));
    project.write("out/f.txt", "draft");
    project.ok("run");
    let kept = project
        .files("out")
        .into_keys()
        .find(|name| name != "f.txt")
        .unwrap();
    project.write(&format!("out/{kept}"), "better draft");
    project.write("out/f.txt", "draft");
    project.ok("run");
    let expected = ["better draft", "draft", "ours"];
    assert_eq!(contents(&project, "out"), expected.map(String::from).into());
}

#[test]
fn a_folder_or_a_broken_link_in_the_way_is_not_lost() {
    let project = Project::new(&writing("ours"));
    project.write("out/f.txt/notes", "mine");
    project.exits(1, "run").says("cannot publish `out/f.txt`");
    assert_eq!(project.read("out/f.txt/notes"), "mine");
    std::fs::remove_dir_all(project.path("out/f.txt")).unwrap();
    std::os::unix::fs::symlink("unmounted/f", project.path("out/f.txt")).unwrap();
    project.ok("run").says("it is kept as");
    assert_eq!(project.path("out").read_dir().unwrap().count(), 2);
}

#[test]
fn what_a_killed_run_had_published_is_still_known_as_ours() {
    let many = |text: &str| {
        let command = format!("cd $out; for i in $(seq 3000); do echo {text} > $i; done");
        format!("stages: {{a: {{cmd: '{command}', publish: out}}}}")
    };
    let project = Project::new(&many("old"));
    let mut child = project.start("run");
    wait_until(|| project.path("out/1").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    project.write("pipeline.yaml", many("new"));
    assert!(!project.ok("run").stderr.contains("warning"));
    assert_eq!(contents(&project, "out"), ["new\n".to_owned()].into());
}

#[test]
fn two_projects_that_publish_to_one_folder_at_once_lose_and_mix_nothing() {
    let project = Project::new("");
    for name in ["one", "two"] {
        let command = format!("cd $out; for i in $(seq 200); do echo {name} $i > $i; done");
        let pipeline = format!("stages: {{a: {{cmd: '{command}', publish: out}}}}");
        project.write(&format!("{name}.yaml"), pipeline);
        project.ok(&format!("run -f {name}.yaml"));
    }
    for _ in 0..5 {
        std::fs::remove_dir_all(project.path("out")).unwrap();
        for child in ["one", "two"].map(|name| project.start(&format!("run -f {name}.yaml"))) {
            assert!(child.wait_with_output().unwrap().status.success());
        }
        for (name, bytes) in project.files("out") {
            let number = name.split('.').next().unwrap();
            assert!(bytes.ends_with(format!(" {number}\n").as_bytes()), "{name}");
        }
        assert_eq!(contents(&project, "out").len(), 400);
    }
}

#[test]
fn a_source_that_was_published_onto_itself_outlives_its_stage_and_any_lock() {
    let copy = "a: {files: [data/t], cmd: 'cp data/t $out', publish: data}";
    let elsewhere = copy.replace("publish: data", "publish: out");
    let replacement = "a: {cmd: 'echo synthetic > $out/t', publish: data}";
    for (next, target) in [("", ""), (replacement, ""), (&elsewhere, "b")] {
        let project = Project::new(&format!("stages:\n  b: {{cmd: 'true'}}\n  {copy}"));
        project.write("data/t", "mine");
        project.ok("run");
        project.ok("lock");
        project.edit(copy, next);
        project.ok(&format!("run {target}"));
        assert!(contents(&project, "data").contains("mine"), "{next}");
    }
}

#[test]
fn a_result_that_has_become_a_source_is_not_removed() {
    let project = Project::new(&writing("costly"));
    project.ok("run");
    project.write(
        "pipeline.yaml",
        "stages: {b: {files: [out/f.txt], cmd: 'true'}}",
    );
    project.ok("run");
    assert_eq!(project.read("out/f.txt"), "costly");
}

#[test]
fn a_clone_can_publish_into_a_folder_that_it_reads() {
    let pipeline =
        "stages: {a: {files: [paper], cmd: 'cp paper/m.tex $out/m.pdf', publish: paper}}";
    let project = Project::new(pipeline);
    project.write("paper/m.tex", "first");
    for line in ["run", "run", "lock"] {
        project.ok(line);
    }
    std::fs::remove_dir_all(project.path("cache")).unwrap();
    project.write("paper/m.tex", "second");
    project.ok("run");
    assert_eq!(project.read("paper/m.pdf"), "second");
    assert!(contents(&project, "cache/kept").contains("first"));
}

#[test]
fn moving_a_published_folder_behind_a_link_keeps_its_files() {
    let project = Project::new(&writing("ours"));
    project.ok("run");
    std::fs::rename(project.path("out"), project.path("new")).unwrap();
    std::os::unix::fs::symlink("new", project.path("out")).unwrap();
    project.edit("publish: out", "publish: new");
    project.ok("run");
    assert_eq!(project.read("new/f.txt"), "ours");
}

#[test]
fn a_users_file_where_a_folder_belongs_is_moved_aside() {
    let project = Project::new(&writing("ours").replace("publish: out", "publish: top/out"));
    project.write("top/out", "mine");
    project.ok("run").says("it is kept as `top/out.edited-");
    assert_eq!(
        contents(&project, "top"),
        ["mine", "ours"].map(String::from).into()
    );
}
