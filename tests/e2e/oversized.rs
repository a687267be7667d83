//! Files, figures and pages that are very large: each is made, or refused with its limit.

use crate::project::Project;

#[test]
fn a_file_that_needs_too_much_memory_is_refused_before_it_is_copied() {
    for kind in ["read", "dataset"] {
        let project = Project::new(&format!(
            "stages: {{data: {{uses: {kind}, with: {{file: t.csv}}}}}}"
        ));
        let padding = "z".repeat(5 << 20);
        project.write("t.csv", format!("x,y,note\n1,2,{padding}\n2,3,{padding}\n"));
        project
            .exits(2, "run --memory 50M")
            .says("needs about 96.00 MiB of memory, and this run has 50.00 MiB")
            .says("`--memory`");
        let stored = project.files("cache").into_values();
        assert!(stored.map(|bytes| bytes.len()).sum::<usize>() < 1 << 20);

        project.ok("run --memory 1G");
        // A result that is there needs no memory.
        assert_eq!(project.ran("--memory 50M"), "");
    }
}
