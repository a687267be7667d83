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
