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

#[test]
fn a_template_that_runs_away_is_stopped_at_a_limit() {
    let looped = |body: &str| {
        let each = "{% for _ in range(100000) %}";
        format!("{each}{each}{body}{{% endfor %}}{{% endfor %}}")
    };
    let steps = "it takes more steps than the limit of 20000000";
    let size = "its page is larger than the limit of 100 MiB";
    let in_macro = format!(
        "{{% macro m() %}}{}{{% endmacro %}}{{{{ m() }}}}",
        looped("x")
    );
    let recursive = "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(50) }}";
    for (template, limit) in [
        (looped(""), steps),
        (in_macro, steps),
        (recursive.to_owned(), steps),
        (looped(&"text ".repeat(100)), size),
        (looped("{{ 'x' * 1000000 }}"), size),
    ] {
        let project = Project::new("stages: {report: {uses: report, with: {template: t.html}}}");
        project.write("t.html", template);
        project
            .exits(1, "run")
            .says(&format!("in the template of index.html: {limit}"));
    }
}
