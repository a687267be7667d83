use crate::project::{Project, STUDY};

/// Damages every file under `folder` of the cache, then checks that a run restores all the results.
fn recovers_from(folder: &str, damage: impl Fn(&mut Vec<u8>)) {
    let project = Project::new(STUDY);
    project.ok("run");
    let reports = project.files("reports");
    for (name, mut bytes) in project.files(folder) {
        damage(&mut bytes);
        project.write(&format!("{folder}/{name}"), bytes);
    }
    std::fs::remove_dir_all(project.path("reports")).unwrap();
    assert!(project.ran("").contains("network:8"));
    assert!(project.files("reports") == reports);
    assert_eq!(project.ran(""), "");
}

fn flip_a_bit(bytes: &mut [u8]) {
    bytes[bytes.len() / 2] ^= 1;
}

#[test]
fn damaged_blobs_are_never_used() {
    recovers_from("cache/v1/blobs", |bytes| flip_a_bit(bytes));
    recovers_from("cache/v1/blobs", Vec::clear);
}

#[test]
fn damaged_records_are_never_used() {
    recovers_from("cache/v1/records", |bytes| flip_a_bit(bytes));
    recovers_from("cache/v1/records", Vec::clear);
}

#[test]
fn a_record_under_another_key_is_no_hit() {
    let project = Project::new(STUDY);
    project.ok("run data");
    let records: Vec<_> = project.files("cache/v1/records").into_iter().collect();
    project.write(&format!("cache/v1/records/{}", records[0].0), &records[1].1);
    assert_eq!(project.ran("data"), "data:1");
}

#[test]
fn a_cache_of_a_newer_format_is_refused_and_left_alone() {
    let project = Project::new(STUDY);
    project.write("cache/format", "2\n");
    project.exits(1, "run").says("has format 2");
    assert_eq!(project.files("cache").len(), 1);
}

#[test]
fn show_prints_no_row_of_a_damaged_large_table() {
    let project = Project::new("stages: {a: {cmd: '(echo n; seq 1000000) > $out/t.csv'}}");
    project.ok("run");
    project.ok("push --remote shared");
    let right = project.ok("show a").stdout;
    let blobs = project.files("cache/v1/blobs").into_iter();
    let (name, mut bytes) = blobs.max_by_key(|(_, bytes)| bytes.len()).unwrap();
    assert!(bytes.len() > 4 << 20 && bytes.starts_with(b"n\n1\n"));
    bytes[2] = b'7';
    let damage = || project.write(&format!("cache/v1/blobs/{name}"), &bytes);
    damage();
    assert_eq!(project.exits(1, "show a").says("is damaged").stdout, "");
    damage();
    assert_eq!(project.ok("show a --remote shared").stdout, right);
}
