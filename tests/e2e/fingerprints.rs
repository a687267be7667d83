#[path = "../../build/fingerprint.rs"]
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

fn fingerprints(copy: &Project, compiler: &str) -> BTreeMap<String, String> {
    fingerprint::all(&copy.path(""), compiler).unwrap()
}

/// The crates whose fingerprint changes when `from` becomes `to` in `file`.
fn changed_by(file: &str, from: &str, to: &str) -> Vec<String> {
    let copy = copy_of_the_source();
    let before = fingerprints(&copy, "");
    let text = std::fs::read_to_string(copy.path(file)).unwrap_or_default();
    assert!(text.contains(from));
    copy.write(file, text.replacen(from, to, 1));
    let changed = fingerprints(&copy, "")
        .into_iter()
        .filter(|(name, fingerprint)| before[name] != *fingerprint);
    changed
        .map(|(name, _)| name.replace("respline_", ""))
        .collect()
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
    assert_eq!(
        changed_by("stages/train/src/backend/dense.rs", "= 4", "= 2"),
        ["train"]
    );
    let users = changed_by("stages/univariate/src/init.rs", "2.0", "3.0");
    assert!(
        users.contains(&"train".into())
            && users.contains(&"data".into())
            && !users.contains(&"figure".into())
    );
    let copy = copy_of_the_source();
    assert_eq!(
        changed_by("stages/stage/src/inputs.rs", "own_", "my_").len(),
        fingerprints(&copy, "").len()
    );
    assert!(
        fingerprints(&copy, "rustc 1")
            .iter()
            .zip(fingerprints(&copy, "rustc 2"))
            .all(|(a, b)| *a.1 != b.1)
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
    assert_eq!(changed_by("Cargo.toml", "\"x86-v4\"", ""), ["train"]);
}

#[test]
fn the_engine_docs_and_tests_change_nothing() {
    for file in [
        "src/key.rs",
        "docs/cache.md",
        "tests/e2e/main.rs",
        "stages/train/src/tests/mod.rs",
        "stages/train/src/.stage.rs.swp",
    ] {
        assert_eq!(changed_by(file, "", "// edited\n"), [""; 0]);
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
    let compiler = std::process::Command::new("rustc")
        .arg("--version")
        .output()
        .unwrap()
        .stdout;
    let expected = fingerprints(&copy_of_the_source(), &String::from_utf8(compiler).unwrap());
    let project = Project::new(STUDY);
    project.ok("run");
    let records = project.files("cache/v1/records");
    assert_eq!(records.len(), 25);
    for record in records.into_values() {
        let record: serde_json::Value =
            serde_json::from_str(String::from_utf8(record).unwrap().lines().nth(1).unwrap())
                .unwrap();
        let home = match record["ingredients"]["kind"].as_str().unwrap() {
            "dataset" | "adjust" => "data",
            "errors" | "slope" => "analysis",
            kind => kind,
        };
        assert_eq!(
            record["ingredients"]["code"],
            expected[&format!("respline_{home}")]
        );
    }
}
