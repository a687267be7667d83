//! The nearest valid name, for messages about a misspelt one.

/// The candidate that `name` is most plausibly a slip for, if any is close.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: &[S]) -> Option<String> {
    let name = name.to_lowercase();
    let allowed = (name.chars().count() + 1) / 3;
    // Distance is quadratic in the length, and nobody mistypes a name this long.
    if name.len() > 200 {
        return None;
    }
    candidates
        .iter()
        .map(AsRef::as_ref)
        .map(|candidate| {
            (
                strsim::osa_distance(&name, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|&(distance, _)| distance <= allowed)
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, candidate)| candidate.to_owned())
}

/// Advice for an unknown `name`: the nearest candidate, or else a list of them.
pub fn hint<S: AsRef<str>>(name: &str, candidates: &[S]) -> String {
    const MOST: usize = 24;
    if let Some(nearest) = nearest(name, candidates) {
        return format!("did you mean `{nearest}`?");
    }
    if candidates.is_empty() {
        return "there are none".to_owned();
    }
    let mut names: Vec<_> = candidates
        .iter()
        .take(MOST)
        .map(|c| format!("`{}`", c.as_ref()))
        .collect();
    if candidates.len() > MOST {
        names.push(format!("and {} more", candidates.len() - MOST));
    }
    format!("choose from {}", names.join(", "))
}
