//! Tells a file or a tool that is absent, which skips an `optional` stage, from any other failure.

use super::kinds::missing_program;
use crate::problem::{Broken, Problem};

const NOT_ON_PATH: &str = "`, which is not on PATH";

/// What is absent, on one line, if that is the cause of `error`.
pub fn what_is_absent(error: &anyhow::Error) -> Option<String> {
    if let Some(Broken(problem)) = error.downcast_ref() {
        return problem.absent.clone();
    }
    missing_program(error).map(not_on_path)
}

pub fn not_on_path(program: &str) -> String {
    format!("it needs `{program}{NOT_ON_PATH}")
}

/// Whether the error in a task's log is such a line, about a program.
pub fn tells_of_absence(error: &str) -> bool {
    error.ends_with(NOT_ON_PATH)
}

/// `error` as `message`, in a form that can be copied and still tells what is absent.
pub fn restate(error: &anyhow::Error, message: String) -> Broken {
    Broken(Problem::new(message).for_want_of(what_is_absent(error)))
}
