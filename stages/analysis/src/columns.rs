//! What the kinds agree on about the columns that a user names.

use respline_stage::Invalid;

/// The column that tells repeats apart, unless `over` names another.
pub fn seed() -> String {
    "seed".into()
}

/// Refuses `parameter` if it would copy one of its columns `names` into a result that has `taken` it.
pub fn ensure_own_names(
    parameter: &'static str,
    names: &[String],
    taken: &[&str],
) -> Result<(), Invalid> {
    for name in names {
        let message =
            format!("the result has a column `{name}` of its own; give yours another name first");
        Invalid::when(taken.contains(&name.as_str()), parameter, message)?;
    }
    Ok(())
}
