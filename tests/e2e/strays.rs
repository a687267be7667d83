//! What a command writes outside `$out` is not thrown away.

use crate::project::Project;

fn running(script: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  data: {{cmd: 'echo 7 > $out/n'}}
  a: {{inputs: {{data: data}}, files: [m.py], cmd: '{script}', publish: r}}"
    ));
    project.write("m.py", "pass\n");
    project
}

#[test]
fn a_command_that_writes_only_outside_out_fails_and_its_files_are_kept() {
    for (script, file) in [
        ("echo weights > model.pt", "model.pt"),
        ("mkdir -p a/b; mkfifo p; echo weights > a/b/c", "a/b/c"),
        ("echo weights > m.py", "m.py"),
    ] {
        let project = running(script);
        for _ in 0..2 {
            let message = format!("it wrote `{file}`, and nothing in `$out`");
            project.exits(1, "run").says(&message);
        }
        let kept = project.shell("a", &format!("cat {file}"));
        assert_eq!(kept.stdout, "weights\n");
    }
    let project = running("mkdir ../results; echo weights > ../results/m");
    project.exits(1, "run").says("it wrote `../results/m`");
    assert_eq!(
        project.shell("a", "cat from-above/results/m").stdout,
        "weights\n"
    );
    running("echo 1 > $data/n.index")
        .exits(1, "run")
        .says("it wrote `$data/n.index`");
}

#[test]
fn beside_outputs_such_a_file_is_kept_where_the_warning_says() {
    let project = running("echo weights > model.pt; echo 1 > log; ln -s $PWD/log $out/linked");
    let printed = project.ok("run");
    printed.says("it left `log`, `model.pt` outside `$out`");
    let folder = printed.stderr.split('`').find(|it| it.contains("failed"));
    let file = format!("{}/model.pt", folder.unwrap());
    assert_eq!(project.read(&file), "weights\n");
    assert_eq!(project.read("r/linked"), "1\n");
}

#[test]
fn what_tools_leave_and_what_was_copied_to_out_is_no_loss() {
    for script in [
        "mkdir __pycache__ .cache; touch __pycache__/m .cache/c $TMPDIR/t ~/.h; ln -s m.py l",
        "echo weights > model.pt; cp model.pt $out; echo edited >> m.py",
    ] {
        let printed = running(script).ok("run");
        assert!(!printed.stderr.contains("warning"), "{}", printed.stderr);
    }
    running("echo 1 > model.pt; cp model.pt $out; echo 2 > model.pt")
        .ok("run")
        .says("it left `model.pt`");
}

#[test]
fn a_warning_stays_with_its_result() {
    let project = running("echo weights > model.pt; echo 1 > $out/f");
    project.ok("run");
    project.ok("push --remote remote");
    for line in ["run", "status", "run --cache other --remote remote"] {
        project.ok(line).says("warning: a: it left `model.pt`");
    }
    project
        .ok("lineage a")
        .prints("warning: it left `model.pt`");
    assert!(!project.ok("run data").stderr.contains("warning"));
    project.edit("> model.pt", "> $out/model.pt");
    assert!(!project.ok("run").stderr.contains("warning"));
}

#[test]
fn gc_takes_what_a_result_left_behind_only_when_it_is_to_forget() {
    let project = running("echo weights > model.pt; echo 1 > $out/f");
    project.ok("run");
    let has_model = || {
        let mut kept = project.files("cache/v1/failed").into_keys();
        kept.any(|name| name.ends_with("model.pt"))
    };
    project.ok("gc");
    assert!(has_model());
    project.ok("gc --keep-runs 1");
    assert!(!has_model());
}
