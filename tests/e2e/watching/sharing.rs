//! Watched results among co-authors.

use std::fs;

use super::{TRAINING, install_editable, with_package, with_tools, write_program};
use crate::project::{Project, files};

#[test]
fn a_co_author_with_other_tools_gets_every_result_and_nothing_private() {
    let (machine, remote) = (Project::empty(), Project::empty());
    let pipeline = format!(
        "{TRAINING}\n  drawn: {{cmd: 'draw > \"$out/x\"; cat {} >> \"$out/x\"', publish: drawn}}",
        machine.path("private.csv").display()
    );
    let author = with_package(&pipeline);
    write_program(&machine, "bin/draw", "#!/bin/sh\necho drawn");
    machine.write("private.csv", "1");
    let remote_flag = format!("--remote {}", remote.path("").display());
    with_tools(&author, &machine.path("bin"), "lock --run");
    with_tools(
        &author,
        &machine.path("bin"),
        &format!("push {remote_flag} --sources"),
    );
    with_tools(
        &author,
        &machine.path("bin"),
        "export drawn --archive drawn.zip",
    );
    let hash = blake3::hash(b"1").to_string();
    for (name, bytes) in files(&remote.path("")) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(
            !text.contains(&hash) && !text.contains("bin/draw") && !text.contains("\"local\""),
            "{name}: {text}"
        );
    }
    author.commit();
    fs::remove_file(machine.path("private.csv")).unwrap();

    for remote in [remote.path(""), author.path("cache")] {
        let co_author = author.cloned();
        co_author.write("lab/plots.py", "WIDTH = 2\n");
        let flag = format!("--remote {}", remote.display());
        assert_eq!(co_author.ran(&flag), "");
        co_author.write("lab/plots.py", "WIDTH = 3\n");
        assert_eq!(co_author.ran(&flag), "");
        co_author.write("lab/model.py", "RATE = 2\n");
        assert_eq!(co_author.ran(&flag), "train:1");
    }
    assert_eq!(
        author.cloned().ran(&format!(
            "drawn --remote {}",
            author.path("drawn.zip").display()
        )),
        ""
    );
}

#[test]
fn a_module_read_by_its_real_path_is_a_source_for_co_authors_too() {
    let (machine, remote) = (Project::empty(), Project::empty());
    let author = with_package(&TRAINING.replace("[train.py, lab]", "[train.py]"));
    author.write(".gitignore", "__pycache__\n*.egg-info\nout\n");
    author.write("lab.egg-info/PKG-INFO", "");
    install_editable(&machine, "venv", &author);
    let flag = format!("--remote {}", remote.path("").display());
    let share = || {
        with_tools(&author, &machine.path("venv/bin"), "run");
        with_tools(&author, &machine.path("venv/bin"), &format!("push {flag}"));
        author.commit();
    };
    share();
    let co_author = author.cloned();
    assert_eq!(co_author.ran(&flag), "");
    assert_eq!(co_author.read("out/result.txt"), "1\n");

    author.write("lab/model.py", "RATE = 22\n");
    author.commit();
    co_author.git("pull -q").expecting(0, "git pull");
    co_author
        .ok(&format!("why {flag}"))
        .prints("file lab/model.py: ");
    with_tools(&author, &machine.path("venv/bin"), "run");
    with_tools(&author, &machine.path("venv/bin"), &format!("push {flag}"));
    assert_eq!(co_author.ran(&flag), "");
    assert_eq!(co_author.read("out/result.txt"), "22\n");
}

#[test]
fn a_remote_does_not_bring_back_a_result_that_is_out_of_date_here() {
    let (machine, remote) = (Project::empty(), Project::empty());
    let project = Project::knowing_its_path(&format!(
        "stages: {{a: {{cmd: 'cat HERE/near {} > \"$out/x\"', publish: out}}}}",
        machine.path("far").display()
    ));
    let flag = format!("--remote {}", remote.path("").display());
    let run = |near: &str, far: &str| {
        project.write("near", near);
        machine.write("far", far);
        project.ok(&format!("run {flag}"));
        assert_eq!(project.read("out/x"), format!("{near}{far}"));
    };
    run("a", "1");
    project.ok("lock");
    project.ok(&format!("push {flag}"));
    for (near, far) in [("a", "2"), ("a", "3"), ("b", "4"), ("a", "4"), ("a", "1")] {
        run(near, far);
    }
}

#[test]
fn a_package_beside_the_pipelines_folder_is_shared_and_private_files_are_not() {
    let remote = Project::empty();
    let author = Project::knowing_its_path(
        "stages: {a: {files: [.], cmd: 'ls HERE/src; cat HERE/src/v HERE/src/secret > \"$out/x\"', publish: out}}",
    );
    author.write(
        "exp/pipeline.yaml",
        author
            .read("pipeline.yaml")
            .replace("src;", "src > /dev/null;"),
    );
    author.write(".gitignore", "patient*\nsecret\n.env\nout\n");
    for (name, text) in [
        ("src/v", "1"),
        ("src/patient-7", ""),
        ("src/secret", "hunter2"),
        ("exp/.env", "hunter3"),
    ] {
        author.write(name, text);
    }
    author.commit();
    let flags = format!(
        "-f exp/pipeline.yaml --remote {}",
        remote.path("").display()
    );
    let share = || {
        author.ok("lock --run -f exp/pipeline.yaml");
        author.ok(&format!("push --sources {flags}"));
        author.commit()
    };
    let first = share();
    let output = blake3::hash(b"1hunter2").to_string();
    for (name, bytes) in files(&remote.path(""))
        .into_iter()
        .filter(|(name, _)| !name.ends_with(&output))
    {
        let text = String::from_utf8_lossy(&bytes);
        assert!(
            !text.contains("patient") && !text.contains("hunter"),
            "{name}: {text}"
        );
    }
    author.write("src/v", "2");
    share();

    let co_author = author.cloned();
    co_author.write("exp/.env", "hunter3");
    assert_eq!(co_author.ran(&flags), "");
    co_author
        .git(&format!("checkout -q {first}"))
        .expecting(0, "git checkout");
    assert_eq!(co_author.ran(&flags), "");
    assert_eq!(co_author.read("exp/out/x"), "1hunter2");
    fs::remove_file(co_author.path("src/v")).unwrap();
    co_author
        .ok(&format!("why {flags}"))
        .prints("file ../src/v: ");
}

#[test]
fn an_unread_edit_does_not_bring_in_an_older_result_from_a_remote() {
    let (machine, remote) = (Project::empty(), Project::empty());
    let project = Project::new(&format!(
        "stages: {{a: {{files: [unread], cmd: 'cp {} \"$out/x\"', publish: out}}}}",
        machine.path("far").display()
    ));
    let flag = format!("--remote {}", remote.path("").display());
    let run = |unread: &str, far: &str| {
        project.write("unread", unread);
        machine.write("far", far);
        project.ok(&format!("run {flag}"));
        assert_eq!(project.read("out/x"), far);
    };
    run("a", "1");
    project.ok(&format!("push {flag}"));
    for (unread, far) in [("b", "2"), ("a", "2"), ("b", "3"), ("a", "4")] {
        run(unread, far);
        project.ok("gc --keep-runs 1");
    }
}
