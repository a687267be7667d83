#[path = "../../build/fingerprint/mod.rs"]
#[allow(dead_code)]
mod fingerprint;

use std::collections::BTreeMap;

use crate::project::{Project, STUDY, files, repository};

fn copy_of_the_source() -> Project {
    let copy = Project::new("");
    for (name, bytes) in files(&repository("stages")) {
        copy.write(&format!("stages/{name}"), bytes);
    }
    for name in ["Cargo.toml", "Cargo.lock"] {
        copy.write(name, std::fs::read(repository(name)).unwrap());
    }
    copy
}

fn fingerprints(copy: &Project) -> BTreeMap<String, String> {
    fingerprint::all(&copy.path("")).unwrap().by_crate
}

fn replace(copy: &Project, file: &str, from: &str, to: &str) {
    let text = std::fs::read_to_string(copy.path(file)).unwrap_or_default();
    assert!(text.contains(from), "{file} lacks {from}");
    copy.write(file, text.replacen(from, to, 1));
}

/// The crates whose fingerprint changes when `from` becomes `to` in a file of `copy`.
fn changed_in(copy: &Project, file: &str, from: &str, to: &str) -> Vec<String> {
    let before = fingerprints(copy);
    replace(copy, file, from, to);
    let mut after = fingerprints(copy);
    after.retain(|name, fingerprint| before[name] != *fingerprint);
    after
        .keys()
        .map(|name| name.replace("respline_", ""))
        .collect()
}

fn changed_by(file: &str, from: &str, to: &str) -> Vec<String> {
    changed_in(&copy_of_the_source(), file, from, to)
}

#[test]
fn code_changes_its_own_crate_and_those_that_use_it() {
    assert_eq!(
        changed_by("stages/figure/src/style.rs", "34", "35"),
        ["figure"]
    );
    assert_eq!(
        changed_by("stages/figure/assets/new.css", "", "body {}"),
        ["figure"]
    );
    let users = changed_by("stages/data/src/init.rs", "2.0", "3.0");
    assert!(users.contains(&"train".into()) && users.contains(&"data".into()));
    assert!(!users.contains(&"figure".into()));
    let users = changed_by("stages/table/src/gather.rs", "\"own_", "\"my_");
    assert!(users.contains(&"figure".into()) && users.contains(&"command".into()));
}

#[test]
fn a_training_kernel_changes_only_the_trainer() {
    let file = "stages/train/src/kernels/mod.rs";
    assert_eq!(changed_by(file, "mod ", "fn f() {}\nmod "), ["train"]);
}

#[test]
fn a_module_counts_whatever_its_folder_is_called() {
    for folder in ["target", "tests", "benches"] {
        let file = format!("stages/figure/src/{folder}/mod.rs");
        assert_eq!(changed_by(&file, "", "fn f() {}"), ["figure"], "{folder}");
    }
}

#[test]
fn an_included_file_counts_wherever_it_is() {
    for (item, file) in [
        (
            "const A: &str = include_str!(\"../../../notes/a.txt\");",
            "notes/a.txt",
        ),
        (
            "const A: &[u8] = include_bytes!(\"../.hidden\");",
            "stages/figure/.hidden",
        ),
        (
            "#[path = \"../tests/a.rs\"] mod a;",
            "stages/figure/tests/a.rs",
        ),
    ] {
        let copy = copy_of_the_source();
        copy.write("stages/figure/src/extra.rs", item);
        copy.write(file, "one");
        assert_eq!(changed_in(&copy, file, "one", "two"), ["figure"], "{file}");
    }
}

/// A copy in which the lock file gives krilla no source, as it does for a crate in a folder.
fn with_local_krilla() -> Project {
    let copy = copy_of_the_source();
    let mut lock: toml::Table = copy.read("Cargo.lock").parse().unwrap();
    let mut packages = lock["package"].as_array_mut().unwrap().iter_mut();
    let krilla = packages.find(|it| it["name"].as_str() == Some("krilla"));
    let krilla = krilla.unwrap().as_table_mut().unwrap();
    krilla.retain(|key, _| !["source", "checksum"].contains(&key));
    copy.write("Cargo.lock", lock.to_string());
    copy.write("vendor/plot/Cargo.toml", "[package]\nname = \"krilla\"");
    copy.write("vendor/plot/src/lib.rs", "const A: u8 = 1;");
    copy
}

#[test]
fn a_path_or_a_patch_outside_the_stages_counts() {
    let patch = "[patch.crates-io]\nkrilla = { path = \"vendor/plot\" }\n";
    for (file, from, to) in [
        ("Cargo.toml", "[lib]", format!("{patch}[lib]")),
        (".cargo/config.toml", "", patch.to_owned()),
        (
            "Cargo.toml",
            "krilla = \"0.8\"",
            "krilla = { path = \"vendor/plot\" }".to_owned(),
        ),
    ] {
        let copy = with_local_krilla();
        replace(&copy, file, from, &to);
        assert_eq!(
            changed_in(&copy, "vendor/plot/src/lib.rs", "1", "2"),
            ["figure"]
        );
    }
    let lost = fingerprint::all(&with_local_krilla().path(""))
        .err()
        .unwrap();
    assert!(
        lost.to_string()
            .contains("cannot find the folder of `krilla`")
    );
}

#[test]
fn wording_comments_and_layout_change_nothing() {
    let copy = copy_of_the_source();
    let file = "stages/figure/src/extra.rs";
    copy.write(
        file,
        r#"/// Doc.
fn f(a: u8, b: u8) { ensure!(g("kept", "too"), "one"); bail!("two {}", a); h().context("three") }
#[cfg(test)] mod tests { fn t() {} }"#,
    );
    for (from, to) in [
        ("Doc.", "Other.\n// A comment."),
        ("b: u8)", "\n    b: u8,\n)"),
        ("one", "1"),
        ("two", "2"),
        ("three", "3"),
        ("t() {}", "t() { 1; }"),
    ] {
        assert_eq!(changed_in(&copy, file, from, to), [""; 0], "{to}");
    }
    assert_eq!(changed_in(&copy, file, "kept", "changed"), ["figure"]);
    assert_eq!(changed_in(&copy, file, "too", "also"), ["figure"]);
    assert_eq!(
        changed_by("stages/stage/src/suggest.rs", "did you mean", "try"),
        [""; 0]
    );
    assert_eq!(
        changed_by("stages/train/Cargo.toml", "respline's", "Our"),
        [""; 0]
    );
}

#[test]
fn a_dependencys_version_or_features_change_the_crates_that_use_it() {
    assert_eq!(
        changed_by(
            "Cargo.lock",
            "name = \"rustybuzz\"\nversion = \"",
            "name = \"rustybuzz\"\nversion = \"9"
        ),
        ["figure"]
    );
    assert_eq!(
        changed_by("Cargo.toml", "\"x86-v4\"", ""),
        ["theory", "train"]
    );
}

#[test]
fn the_engine_docs_and_tests_change_nothing() {
    for file in [
        "src/key.rs",
        "docs/explanation/cache.md",
        "tests/e2e/main.rs",
        "stages/train/src/tests/mod.rs",
        "stages/train/src/.stage.rs.swp",
    ] {
        assert_eq!(changed_by(file, "", "fn edited() {}\n"), [""; 0]);
    }
    assert_eq!(
        changed_by(
            "Cargo.lock",
            "name = \"indicatif\"\nversion = \"",
            "name = \"indicatif\"\nversion = \"9"
        ),
        [""; 0]
    );
}

/// This ties the tests above to the binary, and shows that the folder does not matter.
#[test]
fn each_task_is_keyed_by_the_fingerprint_of_its_kinds_crate() {
    let expected = fingerprints(&copy_of_the_source());
    let project = Project::new(STUDY);
    project.ok("run");
    let records = project.files("cache/v1/records");
    assert_eq!(records.len(), 25);
    for record in records.into_values() {
        let record: serde_json::Value =
            serde_json::from_str(String::from_utf8(record).unwrap().lines().nth(1).unwrap())
                .unwrap();
        assert!(
            record["provenance"]["compiler"]
                .as_str()
                .unwrap()
                .starts_with("rustc ")
        );
        let home = match record["ingredients"]["kind"].as_str().unwrap() {
            "dataset" => "data",
            "adjust" => "spline",
            "errors" | "slope" => "analysis",
            kind => kind,
        };
        assert_eq!(
            record["ingredients"]["code"],
            expected[&format!("respline_{home}")]
        );
    }
}
