//! Random commands under random edits: the cache always gives what an empty one would.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;

use fastrand::Rng;

use super::{build_reader, with_tools, write_program};
use crate::project::Project;

const STAGES: usize = 24;
const EDITS: usize = 24;
const FOLDERS: [&str; 3] = ["", "p/", "p/q/"];
const NAMES: [&str; 3] = ["a", "b", "c"];

/// `FILE` and `FOLDER` may be anywhere.
const WAYS: [&str; 15] = [
    "cat FILE",
    "$reader plain FILE",
    "$reader thread FILE",
    "$reader child FILE",
    "$reader from-folder FILE",
    "sh -c 'cat FILE | cat'",
    "[ -e FILE ] && echo there",
    "[ -x FILE ] && echo executable",
    "echo FOLDER*",
    "find FOLDER -type f | sort",
    "(cd FOLDER && cat a ../b)",
    "cat FOLDERp/../a",
    "ln -s FILE link; cat link; rm link",
    "ln -s FOLDER link; cat link/b; rm link",
    "tool",
];
/// These change the working folder, or are not seen, so they are held only to `files`.
const WAYS_WITHIN: [&str; 6] = [
    "mv FOLDER moved; cat moved/a; mv moved FOLDER",
    "ln FILE second; cat second; rm second",
    "echo more >> FILE; cat FILE",
    "cat /proc/self/cwd/FILE",
    "$reader server \"$PWD/FILE\" $socket",
    "exec 3<> /dev/tcp/127.0.0.1/$port; echo \"$PWD/FILE\" >&3; cat <&3",
];

/// Answers each path with what is in that file.
fn serve<S: Read + Write>(clients: impl Iterator<Item = std::io::Result<S>>) {
    for client in clients {
        let mut client = BufReader::new(client.unwrap());
        let mut path = String::new();
        client.read_line(&mut path).unwrap();
        let answer = fs::read(path.trim()).unwrap_or_default();
        client.get_mut().write_all(&answer).unwrap();
    }
}

fn pick<'a>(rng: &mut Rng, all: &[&'a str]) -> &'a str {
    all[rng.usize(..all.len())]
}

/// `roots` are as commands name them: the declared folder, one in the project, and one elsewhere.
fn command(rng: &mut Rng, stage: usize, roots: &[&str]) -> String {
    let mut script = "set +e\n".to_owned();
    for step in 0..rng.usize(1..3) {
        // The first steps of the stages go through all the ways.
        let count = WAYS.len() + WAYS_WITHIN.len();
        let way = if step == 0 {
            stage % count
        } else {
            rng.usize(..count)
        };
        let (way, root) = match WAYS.get(way) {
            Some(way) => (*way, pick(rng, roots)),
            None => (WAYS_WITHIN[way - WAYS.len()], roots[0]),
        };
        let folder = format!("{root}/{}", pick(rng, &FOLDERS));
        let file = format!("{folder}{}", pick(rng, &NAMES));
        script += &(way.replace("FILE", &file).replace("FOLDER", &folder) + "\n");
    }
    script + "true\n"
}

fn edit(rng: &mut Rng, roots: &[std::path::PathBuf], tools: &Project) {
    let root = &roots[rng.usize(..roots.len())];
    let folder = root.join(pick(rng, &FOLDERS));
    let file = folder.join(pick(rng, &NAMES));
    let choice = rng.usize(..10);
    if choice < 7 {
        fs::create_dir_all(&folder).unwrap();
        fs::remove_file(&file).ok();
    }
    match choice {
        0..4 => fs::write(&file, format!("{}\n", rng.u8(..3))).unwrap(),
        4 => {
            fs::write(&file, "0\n").unwrap();
            fs::set_permissions(&file, PermissionsExt::from_mode(0o755)).unwrap();
        }
        5 => symlink(root.join("target"), &file).unwrap(),
        6 => {}
        7 => fs::write(root.join("target"), format!("{}\n", rng.u8(..))).unwrap(),
        8 => drop(fs::remove_dir_all(root.join("p/q"))),
        _ => write_program(
            tools,
            pick(rng, &["one/tool", "two/tool"]),
            &format!("#!/bin/sh\necho {}", rng.u8(..3)),
        ),
    }
}

/// `RESPLINE_SEEDS` sets the number of projects.
#[test]
fn the_cached_result_always_equals_a_run_from_an_empty_cache() {
    let tools = Project::empty();
    build_reader(&tools);
    let socket = UnixListener::bind(tools.path("socket")).unwrap();
    let network = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = network.local_addr().unwrap().port();
    std::thread::spawn(move || serve(socket.incoming()));
    std::thread::spawn(move || serve(network.incoming()));
    let setting = format!(
        "reader={}; socket={}; port={port}",
        tools.path("reader").display(),
        tools.path("socket").display()
    );

    let seeds = std::env::var("RESPLINE_SEEDS").map_or(2, |count| count.parse().unwrap());
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let (project, elsewhere) = (Project::empty(), Project::empty());
        let roots = [
            project.path("declared"),
            project.path("undeclared"),
            elsewhere.path("data"),
        ];
        let names = [
            "declared",
            roots[1].to_str().unwrap(),
            roots[2].to_str().unwrap(),
        ];
        for root in &roots {
            fs::create_dir_all(root).unwrap();
            fs::write(root.join("target"), "target\n").unwrap();
        }
        let scripts = Vec::from_iter((0..STAGES).map(|stage| command(rng, stage, &names)));
        let scripts = Vec::from_iter(scripts.iter().map(|script| format!("{setting}\n{script}")));
        project.write(
            "pipeline.yaml",
            format!(
                "stages:\n  each:\n    matrix: {{n: 0..{STAGES}}}\n    files: [declared, scripts]\n    \
                 cmd: bash scripts/$n > \"$out/x\" 2> /dev/null"
            ),
        );
        for (stage, script) in scripts.iter().enumerate() {
            project.write(&format!("scripts/{stage}"), script);
        }
        (0..40).for_each(|_| edit(rng, &roots, &tools));

        let mut ran = 0;
        for round in 0..EDITS {
            (0..rng.usize(1..4)).for_each(|_| edit(rng, &roots, &tools));
            let path = tools.path(if round / 8 % 2 == 0 { "one" } else { "two" });
            let results = Project::empty();
            let [cached, fresh, cache] =
                ["cached", "fresh", "cache"].map(|it| results.path(it).display().to_string());
            ran += with_tools(&project, &path, "run --json").json()["ran"]
                .as_u64()
                .unwrap();
            with_tools(&project, &path, &format!("export each {cached}"));
            with_tools(
                &project,
                &path,
                &format!("export --run each {fresh} --cache {cache}"),
            );
            for (stage, script) in scripts.iter().enumerate() {
                let [cached, fresh] =
                    ["cached", "fresh"].map(|it| results.read(&format!("{it}/n={stage}/x")));
                assert_eq!(cached, fresh, "seed {seed}, round {round}:\n{script}");
            }
        }
        // Every task has all the declared files, so without watching most rounds would rerun all.
        assert!(ran < (STAGES * EDITS / 3) as u64, "{ran} tasks ran");
    }
}
