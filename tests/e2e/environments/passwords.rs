//! A password in an address gets its package installed, and goes nowhere else.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use super::one_task;
use super::packages::{CondaPackage, PRINT_V, write_channel, write_wheel};
use crate::project::{Project, files};

const PASSWORD: &str = "hunter2";
/// `me:hunter2`, as HTTP sends it.
const CREDENTIALS: &str = "bWU6aHVudGVyMg==";

/// Serves the project's folder `served` to those who have the password. Returns an address with it.
fn serve(project: &Project) -> String {
    let root = project.path("served");
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://me:{PASSWORD}@{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
            let target = head.split(' ').nth(1).unwrap_or_default();
            let path = root.join(target.trim_matches('/'));
            let link = |name| format!("<a href='{name}'>{name}</a>").into_bytes();
            let (status, body) = match std::fs::read(&path) {
                _ if !head.contains(CREDENTIALS) => ("401 Unauthorized", Vec::new()),
                Ok(bytes) => ("200 OK", bytes),
                Err(_) if path.is_dir() => {
                    ("200 OK", files(&path).into_keys().flat_map(link).collect())
                }
                Err(_) => ("404 Not Found", Vec::new()),
            };
            let fields = format!(
                "Content-Length: {}\r\nContent-Type: text/html\r\nConnection: close",
                body.len()
            );
            write!(stream, "HTTP/1.1 {status}\r\n{fields}\r\n\r\n").ok();
            if !head.starts_with("HEAD") {
                stream.write_all(&body).ok();
            }
        }
    });
    address
}

/// Runs and shares the project. Only the user's `own` files may then hold the password, and
/// another password must give the same key.
fn check(project: &Project, own: &[&str]) {
    let mut printed = String::new();
    for line in ["run", "lineage a --json", "lock", "push --remote remote"] {
        let call = project.ok(line);
        printed += &(call.stdout + &call.stderr);
    }
    assert_eq!(project.read("r/f").trim(), "private");
    project.write("printed", printed);
    for (name, bytes) in project.files("") {
        let has_password = String::from_utf8_lossy(&bytes).contains(PASSWORD);
        assert_eq!(has_password, own.contains(&name.as_str()), "{name}");
    }
    for name in own {
        project.edit_file(name, PASSWORD, "expired");
    }
    assert_eq!(project.ran(""), "");
}

#[test]
#[ignore = "needs uv"]
fn a_password_for_a_wheel_or_an_index_is_used_and_not_kept() {
    for wish in [
        "lib @ ADDRESS/lib/lib-1.0-py3-none-any.whl",
        "--index-url ADDRESS\nlib",
    ] {
        let project = one_task("requirements.txt", PRINT_V);
        write_wheel(&project, "served/lib", "1.0", "private");
        project.write(
            "requirements.txt",
            wish.replace("ADDRESS", &serve(&project)),
        );
        check(&project, &["requirements.txt"]);
    }
}

#[test]
#[ignore = "needs micromamba and pixi"]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn a_password_for_a_channel_is_used_and_not_kept() {
    let conda = "channels: ['ADDRESS']\ndependencies: [lib]";
    let pixi =
        "[workspace]\nchannels = ['ADDRESS']\nplatforms = ['linux-64']\n[dependencies]\nlib = '*'";
    for (own, wishes) in [
        (&["environment.yml"][..], conda),
        (&["pixi.toml", "pixi.lock"], pixi),
    ] {
        let project = one_task(own[own.len() - 1], "cat $CONDA_PREFIX/value");
        let package = CondaPackage {
            build: "private",
            needs: &[],
            files: &[("value", "private")],
        };
        write_channel(&project, "served", &[package]);
        project.write(own[0], wishes.replace("ADDRESS", &serve(&project)));
        if own.contains(&"pixi.lock") {
            project.tool("pixi lock");
        }
        check(&project, own);
    }
}

#[test]
fn an_error_that_quotes_an_address_leaves_out_its_password() {
    let address = format!("https://me:{PASSWORD}@example.org/lib.whl");
    for (file, text) in [
        (
            "environment.yml",
            format!("dependencies: [pip: ['lib @ {address}']]"),
        ),
        ("uv.lock", format!("source = {address}")),
    ] {
        let project = one_task(file, "true");
        project.write(file, text);
        let printed = project.exits(1, "run");
        assert!(
            !printed
                .says("https://example.org/lib.whl")
                .stderr
                .contains(PASSWORD)
        );
    }
}
