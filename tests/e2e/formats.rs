//! Files that a release wrote must open in every later one. Never regenerate these fixtures; add new ones.

use crate::project::{Project, files, repository};

#[test]
fn a_cache_and_a_lock_of_format_1_open_whole() {
    let project = Project::new("");
    for (name, bytes) in files(&repository("tests/fixtures/format-1")) {
        project.write(&name, bytes);
    }
    let report = project.json("verify");
    assert_eq!(
        [&report["store"]["blobs"], &report["store"]["records"]],
        [4, 4]
    );
    assert_eq!(report["lock"]["verdict"], "identical");
    // Its keys may be stale by now, as the code has changed. Its journals, records and blobs must still be read.
    let tasks = project.json("diff")["tasks"].clone();
    assert_eq!(
        tasks[0]["changes"][0],
        serde_json::json!({"field": "with.variables.v", "old": "\"1\"", "new": "\"2\""})
    );
    assert_eq!(
        tasks[1]["outputs"][0]["columns"][0]["largest_difference"],
        1.0
    );
    assert!(!project.ok("run").stderr.contains("warning"));
}
