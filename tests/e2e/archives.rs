//! An archive stands alone.

use std::collections::BTreeMap;
use std::io::Read;

use serde_json::json;

use crate::project::{Project, repository};

const STUDY: &str = r#"include: [studies/more.yaml]
stages:
  fit: {matrix: {seed: [0, 1]}, files: [fit.sh, private.csv, link.csv], cmd: ./fit.sh}
  table: {uses: table, inputs: {table: fit}, gather: all, publish: out/table}
  unused: {files: [notes.txt], cmd: cp notes.txt $out}"#;
const MORE: &str = "stages: {note: {files: [notes.txt, 'a b#%.txt'], cmd: wc -l < notes.txt > $out/n, publish: out/note}}";
const SCRIPT: &str = "#!/bin/sh\necho \"{\\\"loss\\\": $seed.5}\" > $out/m.json\n";
const SECRET: &str = "a patient's name\n";

/// git tracks `notes.txt` but not `studies/notes.txt`, and `link.csv` but not what that leads to.
fn author() -> Project {
    let project = Project::new(STUDY);
    project.write(".gitignore", "/private.csv\n/studies/notes.txt\n*.zip\n");
    project.write("studies/more.yaml", MORE);
    project.write("studies/a b#%.txt", "odd");
    project.write("studies/notes.txt", SECRET);
    project.write("notes.txt", "public");
    project.write("private.csv", SECRET);
    project.write("fit.sh", SCRIPT);
    project.tool("chmod +x fit.sh");
    project.tool("ln -s private.csv link.csv");
    project.ok("lock --run");
    project.commit();
    project
}

fn entries(project: &Project, name: &str) -> BTreeMap<String, Vec<u8>> {
    let mut zip = zip::ZipArchive::new(std::fs::File::open(project.path(name)).unwrap()).unwrap();
    let count = zip.len();
    let entry = |place| {
        let mut file = zip.by_index(place).unwrap();
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).unwrap();
        (file.name().unwrap().to_string(), bytes)
    };
    (0..count).map(entry).collect()
}

/// A folder that has nothing but the archive, as `a.zip`.
fn alone(archive: &std::path::Path) -> Project {
    let reader = Project::empty();
    reader.write("a.zip", std::fs::read(archive).unwrap());
    reader
}

#[test]
fn several_targets_can_be_shown_exported_and_traced_with_no_project() {
    let author = author();
    author
        .exits(2, "export table note a.zip")
        .says("several targets");
    author.ok("export table note a.zip --archive");
    let reader = alone(&author.path("a.zip"));
    for target in ["table", "out/table/table.csv", "fit --where seed=1"] {
        assert_eq!(
            reader.rows(&format!("{target} --remote a.zip")),
            author.rows(target)
        );
    }
    let key = author.json("lineage fit")["tasks"][0]["key"].clone();
    for target in ["table", "note", &key.as_str().unwrap()[..12]] {
        assert_eq!(
            reader.shared_lineage(&format!("{target} --remote a.zip")),
            author.shared_lineage(target)
        );
    }
    reader
        .exits(2, "show unused --remote a.zip")
        .says("target in the archive");
    assert_eq!(reader.files("").len(), 1);

    reader.write("sent.csv", author.read("out/table/table.csv"));
    reader.ok("export sent.csv all --lineage --remote a.zip");
    assert_eq!(reader.read("all/fit/seed=1/m.json"), "{\"loss\": 1.5}\n");
    reader
        .exits(1, "export fit code --sources --remote a.zip")
        .says("`private.csv`");
    assert_eq!(reader.read("code/fit.sh"), SCRIPT);
    let hash = blake3::hash(SCRIPT.as_bytes()).to_string();
    reader.ok(&format!("export {hash:.12} one --remote a.zip"));
    reader.tool("test -x one/fit.sh");
    reader.ok("pull --remote a.zip --at @archive");
    assert_eq!(reader.cells(&key.as_str().unwrap()[..12], &["loss"]), "0.5");
}

#[test]
fn it_holds_the_code_that_git_tracks_and_other_sources_only_if_asked() {
    let author = author();
    let printed = author.ok("export out a.zip --archive --json");
    printed
        .says("  fit.sh\n")
        .says("left out private.csv: git does not track it");
    let own = [
        "fit.sh",
        "pipeline.lock",
        "pipeline.yaml",
        "studies/a b#%.txt",
        "studies/more.yaml",
    ];
    assert_eq!(printed.json()["sources"], json!(own));
    let files = entries(&author, "a.zip");
    for name in own {
        assert_eq!(
            files[&format!("project/{name}")],
            author.read(name).as_bytes()
        );
    }
    assert!(
        !files
            .values()
            .any(|bytes| bytes == SECRET.as_bytes() || bytes == b"public")
    );

    author.ok("export out all.zip --archive --all-sources");
    let unpacked = Project::empty();
    for (name, bytes) in entries(&author, "all.zip") {
        unpacked.write(&name, bytes);
    }
    unpacked.tool("chmod +x project/fit.sh");
    unpacked.ok("verify --recompute table note -f project/pipeline.yaml");
    assert_eq!(
        unpacked.ran("table note -f project/pipeline.yaml --remote ."),
        ""
    );
}

#[test]
fn an_environments_file_goes_in_if_it_is_tracked_and_holds_no_password() {
    let author = author();
    let stages = ["open", "login", "untracked"]
        .map(|name| format!("\n  {name}: {{environment: {name}.txt, cmd: 'true'}}"));
    author.write("pipeline.yaml", STUDY.to_owned() + &stages.concat());
    author.write("open.txt", "numpy==2.0.0");
    author.write("login.txt", "pkg @ https://me:hunter2@example.org/pkg.whl");
    author.commit();
    author.write("untracked.txt", "scipy==1.14.0");
    author
        .ok("export note a.zip --archive")
        .says("  open.txt\n")
        .says("left out login.txt: it holds an address with a password")
        .says("left out untracked.txt: git does not track it");
    author
        .ok("export note b.zip --archive --all-sources")
        .says("  untracked.txt\n");
    for name in ["a.zip", "b.zip"] {
        let bytes = Vec::from_iter(entries(&author, name).into_values()).concat();
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"));
    }
}

#[test]
fn an_archive_of_a_tag_has_the_pipeline_and_the_code_of_its_day() {
    let author = author();
    author.tool("git tag sent");
    let lock = author.read("pipeline.lock");
    author.tool("git mv fit.sh new.sh");
    author.edit_file("new.sh", ".5", ".25");
    author.edit("fit.sh", "new.sh");
    author.ok("lock --run");
    author.commit();
    author.ok("export table a.zip --archive --at @sent");
    let files = entries(&author, "a.zip");
    for (name, text) in [
        ("fit.sh", SCRIPT),
        ("pipeline.yaml", STUDY),
        ("studies/more.yaml", MORE),
        ("pipeline.lock", &lock),
    ] {
        assert_eq!(files[&format!("project/{name}")], text.as_bytes());
    }
    assert_eq!(author.cells("table --remote a.zip", &["loss"]), "0.25 1.25");
    assert_eq!(
        author.cells("table --remote a.zip --at @archive", &["loss"]),
        "0.5 1.5"
    );
    author
        .ok("export table b.zip --archive --at @1")
        .says("has no pipeline");
}

#[test]
fn an_accepted_result_comes_with_the_code_that_computed_it() {
    let author = author();
    author.write("fit.sh", format!("{SCRIPT}# a comment\n"));
    author.ok("accept fit");
    author.ok("export table a.zip --archive --all-sources");
    let reader = alone(&author.path("a.zip"));
    reader
        .ok("lineage table --remote a.zip")
        .prints("accepted at");
    reader.ok("export fit code --sources --remote a.zip");
    assert_eq!(reader.read("code/fit.sh"), SCRIPT);
}

#[test]
fn the_archives_of_both_earlier_releases_open_with_or_without_their_projects() {
    for release in ["release-2df94f6", "release-7ef6b0b"] {
        let project = Project::fixture(release);
        std::fs::remove_dir_all(project.path("cache")).unwrap();
        project.write("a.zip", std::fs::read(project.path("losses.zip")).unwrap());
        let published = project.read("out/losses/table.csv");
        let reader = alone(
            &repository("tests/fixtures")
                .join(release)
                .join("losses.zip"),
        );
        for place in [&reader, &project] {
            assert_eq!(
                place.ok("show losses --csv --remote a.zip").stdout,
                published
            );
            assert_eq!(
                place.cells("network --where seed=1 --remote a.zip", &["seed"]),
                "1"
            );
            place.ok("export losses copy --remote a.zip");
            assert_eq!(place.read("copy/table.csv"), published);
            for target in ["losses", "copy/table.csv"] {
                let lineage = place.json(&format!("lineage {target} --remote a.zip"));
                let stages = lineage["tasks"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| it["stage"].clone());
                assert_eq!(
                    Vec::from_iter(stages),
                    ["scaled", "data", "network", "network", "losses"],
                    "{release}"
                );
            }
        }
        reader.exits(1, "export scaled code --sources --remote a.zip");
    }
    // Its record names the scripts by their hashes, and the project still has them.
    let project = Project::fixture("release-2df94f6");
    project.ok("export scaled code --sources --remote losses.zip");
    assert_eq!(project.read("code/scale.sh"), project.read("scale.sh"));
}

#[test]
#[ignore = "needs uv and PyPI"]
fn pythons_rocrate_package_loads_it() {
    let author = author();
    author.ok("export table note a.zip --archive");
    author.write(
        "load.py",
        "from rocrate.rocrate import ROCrate
crate = ROCrate('a.zip')
assert all(file.source.stat().st_size == int(file['contentSize']) for file in crate.data_entities)
print(crate.name, crate.mainEntity.id, len(crate.data_entities), sep='\\n')
for action in crate.get_by_type('CreateAction'):
    print(action['name'], [it['name'] for it in action['object']], [it['name'] for it in action['result']])
",
    );
    assert_eq!(
        author.tool("uv run -q --no-project --with rocrate python load.py"),
        "Results of table, more/note
project/pipeline.yaml
11
fit (seed=0) ['project/fit.sh'] ['m.json of fit (seed=0)']
fit (seed=1) ['project/fit.sh'] ['m.json of fit (seed=1)']
table ['m.json of fit (seed=0)', 'm.json of fit (seed=1)'] ['table.parquet of table', 'table.csv of table']
more/note ['project/studies/a b#%.txt'] ['n of more/note']
"
    );
}

fn all_text(files: BTreeMap<String, Vec<u8>>) -> String {
    String::from_utf8_lossy(&Vec::from_iter(files.into_values()).concat()).into_owned()
}

#[test]
fn an_untracked_file_gets_in_neither_as_an_include_nor_through_a_log() {
    let author = Project::new(
        "include: [local.yaml]
stages:
  get: {files: [rows.txt], cmd: 'cat rows.txt; seq 20000; cat rows.txt >&2; touch $out/a'}
  next: {inputs: {get: get}, cmd: echo harmless}",
    );
    author.write("local.yaml", "stages: {mine: {cmd: echo PRIVATE}}");
    author.write("rows.txt", "SECRET");
    author.write(".gitignore", "local.yaml\nrows.txt\n");
    author.ok("lock --run");
    author.commit();
    author
        .ok("export next a.zip --archive")
        .says("left out local.yaml: git does not track it");
    let text = all_text(entries(&author, "a.zip"));
    assert!(!text.contains("PRIVATE") && !text.contains("SECRET"));
    let reader = alone(&author.path("a.zip"));
    reader.ok("log next --remote a.zip").prints("harmless");

    author.ok("export next all.zip --archive --all-sources");
    let reader = alone(&author.path("all.zip"));
    reader.ok("log get --remote a.zip").prints("SECRET");
    assert!(entries(&author, "all.zip").contains_key("project/local.yaml"));
}

#[test]
fn no_record_leaves_with_a_password() {
    for (stage, code) in [
        ("cmd: ': https://me:hunter2@example.invalid/x'", 1),
        ("cmd: ': https://a.invalid/,https://hunter2@b.invalid'", 1),
        (
            "with: {u: 'https://me:hunter2@example.invalid'}, cmd: ': $u'",
            1,
        ),
        (
            "cmd: 'printf \"https:/%s@example.invalid\\n\" /me:hunter$((1+1))'",
            0,
        ),
        (
            "cmd: 'printf \"https:/%s@example.invalid\\n\" /me:hunter$((1+1)); seq 20000'",
            0,
        ),
        (
            "pass_env: [HOME], cmd: ': https://me:${HOME}@example.invalid ssh://git@example.invalid'",
            0,
        ),
    ] {
        let author = Project::new(&format!("stages: {{a: {{{stage}}}}}"));
        author.ok("lock --run");
        author.exits(code, "push --remote shared");
        let printed = author.exits(code, "export a a.zip --archive");
        let mut text = all_text(author.files("shared")) + &printed.stderr;
        assert_eq!(author.path("a.zip").exists(), code == 0);
        if code == 0 {
            text += &all_text(entries(&author, "a.zip"));
            assert!(entries(&author, "a.zip").contains_key("project/pipeline.yaml"));
        }
        assert!(!text.contains("hunter2"), "{stage}");
    }
}

#[test]
fn its_pipeline_and_its_lock_are_those_of_its_results() {
    let author = author();
    let lock_is_in = |flags: &str| {
        author.ok(&format!("export table a.zip --archive --force {flags}"));
        entries(&author, "a.zip").contains_key("project/pipeline.lock")
    };
    assert!(lock_is_in("--at @lock"));
    author.edit("cmd: ./fit.sh", "cmd: ./fit.sh; echo more");
    author
        .exits(1, "export table b.zip --archive --at @lock")
        .says("no longer gives the locked results");
    assert!(!author.path("b.zip").exists());

    author.edit_file("fit.sh", ".5", ".25");
    author.ok("run");
    assert!(!lock_is_in(""));
    author.commit();
    assert!(!lock_is_in("--at @HEAD"));
    let files = entries(&author, "a.zip");
    for name in ["fit.sh", "pipeline.yaml"] {
        assert_eq!(
            files[&format!("project/{name}")],
            author.read(name).as_bytes()
        );
    }
    let reader = alone(&author.path("a.zip"));
    assert_eq!(reader.cells("table --remote a.zip", &["loss"]), "0.25 1.25");

    author.write("pipeline.lock", "<<<<<<< a\n{}\n=======\n{}\n>>>>>>> b\n");
    assert!(!lock_is_in(""));
    author.ok("lock");
    assert!(lock_is_in(""));
}
