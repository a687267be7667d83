//! The examples in the README and the tutorials run, and print what they show.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::project::{GIT_SETTINGS, Printed, Project, repository};
use crate::shown::is_shown;

const FOLDER_NOTE: &str = ".folder";

/// Each fenced block's language and lines, less those under a comment `not run`.
fn blocks(page: &str) -> Vec<(&str, Vec<&str>)> {
    let parts = Vec::from_iter(page.split("```"));
    let pairs = parts.as_chunks().0.iter();
    let is_run = |[before, _]: &&[&str; 2]| {
        !before
            .lines()
            .last()
            .is_some_and(|it| it.starts_with("<!-- not run"))
    };
    pairs
        .filter(is_run)
        .map(|[_, block]| {
            let (language, body) = block.split_once('\n').unwrap();
            (language, body.lines().collect())
        })
        .collect()
}

/// The folder that the last command has left the reader in.
fn folder(project: &Project) -> PathBuf {
    let noted = std::fs::read_to_string(project.path(FOLDER_NOTE));
    noted.map_or_else(|_| project.path(""), |it| it.trim_end().into())
}

/// A line that ends in `# exits 1` must do so, and any other must succeed.
fn shell(project: &Project, line: &str) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_respline")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
    let note = r#"trap '[ "$PWD" = "$START" ] || pwd > "$NOTE"' EXIT; START=$PWD"#;
    let mut command = Command::new("bash");
    command
        .args([
            "-o",
            "pipefail",
            "-c",
            &format!("exec 2>&1; {note}; {line}"),
        ])
        .env("PATH", path)
        .env("NOTE", project.path(FOLDER_NOTE))
        .envs(GIT_SETTINGS)
        .current_dir(folder(project));
    let printed = Printed::of(&mut command);
    let code = i32::from(line.ends_with("# exits 1"));
    assert_eq!(printed.code, code, "{line}\n{}", printed.stdout);
    assert!(
        !printed.stdout.contains("warning"),
        "{line}\n{}",
        printed.stdout
    );
    printed.stdout
}

/// The shown lines must come in their order. A line of `…` alone stands for more lines.
fn check_session(project: &Project, lines: &[&str]) {
    for exchange in lines.chunk_by(|_, next| !next.starts_with("$ ")) {
        let printed = shell(project, &exchange[0][2..]);
        let mut lines = printed.lines();
        for shown in exchange[1..].iter().filter(|line| **line != "…") {
            assert!(
                lines.any(|line| is_shown(shown, line)),
                "`{}` did not print `{shown}`:\n{printed}",
                exchange[0]
            );
        }
    }
}

/// A block that starts with `# NAME` is that file. Any other quotes the project's pipeline.
fn write_or_find(project: &Project, lines: &[&str]) {
    if let Some(name) = lines[0].strip_prefix("# ") {
        return project.write(
            folder(project).join(name).to_str().unwrap(),
            lines.join("\n"),
        );
    }
    let pipeline = project.read("pipeline.yaml");
    let whole = Vec::from_iter(pipeline.lines().map(str::trim));
    let quoted = Vec::from_iter(lines.iter().map(|line| line.trim()));
    assert!(
        whole.windows(quoted.len()).any(|part| part == quoted),
        "the pipeline does not have {quoted:#?}"
    );
}

/// Does what the page says, in an empty folder.
fn follow(name: &str) -> Project {
    let page = std::fs::read_to_string(repository(name)).unwrap();
    let project = Project::empty();
    let blocks = blocks(&page);
    assert!(blocks.iter().any(|(language, _)| *language == "console"));
    for (language, lines) in blocks {
        match language {
            "yaml" => write_or_find(&project, &lines),
            "sh" => drop(shell(&project, &format!("set -e; {}", lines.join("\n")))),
            "console" => check_session(&project, &lines),
            _ => {}
        }
    }
    project
}

#[test]
fn the_readme_makes_the_figure_that_it_shows() {
    let shown = std::fs::read_to_string(repository("docs/first-figure.svg")).unwrap();
    assert!(follow("README.md").read("reports/errors/figure.svg") == shown);
}

#[test]
fn the_readmes_first_command_makes_the_papers_figure_that_it_names() {
    let readme = std::fs::read_to_string(repository("README.md")).unwrap();
    let rest = |line| str::strip_prefix(line, "cargo run --release --locked -- ");
    let line = readme.lines().find_map(rest).unwrap();
    let (arguments, folder) = line.split_once("# writes ").unwrap();
    let project = Project::initialised("--paper");
    project.ok(arguments.trim());
    assert!(project.path(folder).join("figure.svg").is_file());
}

#[test]
fn the_introductions_can_be_followed() {
    follow("docs/tutorials/first-pipeline.md");
    follow("docs/guides/porting.md");
}

#[test]
fn the_tutorial_of_the_paper_can_be_followed() {
    follow("docs/tutorials/paper.md");
}

#[test]
#[cfg(can_watch)]
fn the_example_of_watching_can_be_followed() {
    follow("docs/explanation/cache.md");
}

#[test]
fn the_tutorial_of_a_submission_can_be_followed() {
    let project = follow("docs/tutorials/submission.md");
    assert_eq!(project.read("sent.txt"), "We reach 0.93, against 0.6.\n");
    assert!(project.read("clone/code/fit.sh").contains("0.9$seed"));
}

#[test]
#[ignore = "needs pixi, conda-forge, pdflatex and pdftotext"]
fn the_tutorial_of_a_pdf_can_be_followed() {
    let project = follow("docs/tutorials/pdf.md");
    for paper in ["typst", "latex"] {
        let text = project.tool(&format!("pdftotext reports/{paper}/paper.pdf -"));
        assert!(text.contains("Adam reaches 0.0123, on R&D."), "{text}");
    }
}

#[test]
#[ignore = "needs uv, PyPI and pdflatex"]
fn the_tutorial_of_a_python_project_can_be_followed() {
    follow("docs/tutorials/ml-project.md");
}
