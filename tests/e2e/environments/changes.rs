//! A task that changes its environment fails, and so does any that used it meanwhile.

use super::one_task;
use super::packages::{PRINT_V, write_wheel};
use crate::project::Project;

fn add_packages(project: &Project) {
    write_wheel(project, "vendor", "1.0", "pinned");
    write_wheel(project, "more", "2.0", "other");
    project.write("requirements.txt", "--no-index\n-f vendor\nlib");
}

#[test]
#[ignore = "needs uv"]
fn a_task_that_changes_its_environment_fails_and_the_next_gets_it_as_pinned() {
    let project = one_task("requirements.txt", PRINT_V);
    add_packages(&project);
    let pipeline = project.read("pipeline.yaml");
    let site = "$(echo $VIRTUAL_ENV/lib/*/site-packages)";
    for change in [
        "uv pip install --no-index -f more lib==2.0".to_owned(),
        format!("echo V=0 >> {site}/lib.py"),
        format!("touch {site}/new.py; rm {site}/new.py"),
    ] {
        let stage =
            format!("environment: requirements.txt, files: [more], cmd: '{change}; touch $out/f'");
        project.write("pipeline.yaml", format!("{pipeline}  b: {{{stage}}}"));
        project
            .exits(1, "run b")
            .says("its environment was changed while it ran");
        project.ok("run a --force").says("installing");
        assert_eq!(project.read("r/f"), "pinned\n", "{change}");
    }

    // Python has cached its bytecode there by now.
    let changed = |name: &String| name.contains("__pycache__/lib.");
    assert!(project.files("cache/environments").keys().any(changed));
    assert!(!project.ok("run a --force").stderr.contains("installing"));

    let mut files = project.files("cache/environments").into_keys();
    let module = files.find(|name| name.ends_with("/lib.py")).unwrap();
    project.write(&format!("cache/environments/{module}"), "V = 'edited'");
    project.ok("run a --force").says("installing");
    assert_eq!(project.read("r/f"), "pinned\n");
}

#[test]
#[ignore = "needs uv"]
fn a_task_that_ran_meanwhile_fails_even_if_the_environment_is_mended_before_it_ends() {
    let project = Project::knowing_its_path(
        "stages:
  slow:
    environment: requirements.txt
    cmd: touch HERE/started $out/f; until [ -e HERE/mended ]; do sleep 0.01; done
  bad:
    environment: requirements.txt
    cmd: until [ -e HERE/started ]; do sleep 0.01; done; touch $VIRTUAL_ENV/new $out/f
  later:
    environment: requirements.txt
    cmd: touch HERE/mended $out/f; test ! -e $VIRTUAL_ENV/new",
    );
    add_packages(&project);
    let printed = project.exits(1, "run -j 2 --keep-going");
    assert_eq!(printed.stderr.matches("installing").count(), 2);
    assert_eq!(project.ran("slow later"), "slow:1");
}
