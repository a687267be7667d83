//! The markers that git leaves in a file that it could not merge.

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Shared,
    Ours,
    /// The common ancestor's lines, which the style `diff3` shows.
    Base,
    Theirs,
}

/// The text with each conflict settled our way, and their way. `None` if it has no conflict.
pub fn sides(text: &[u8]) -> Option<[Vec<u8>; 2]> {
    text.windows(7).find(|bytes| bytes == b"<<<<<<<")?;
    let [mut ours, mut theirs] = [Vec::new(), Vec::new()];
    let mut part = Part::Shared;
    let mut has_conflict = false;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        match line.get(..7) {
            Some(b"<<<<<<<") => (part, has_conflict) = (Part::Ours, true),
            Some(b"|||||||") => part = Part::Base,
            Some(b"=======") => part = Part::Theirs,
            Some(b">>>>>>>") => part = Part::Shared,
            _ => {
                if matches!(part, Part::Shared | Part::Ours) {
                    ours.extend(line);
                }
                if matches!(part, Part::Shared | Part::Theirs) {
                    theirs.extend(line);
                }
            }
        }
    }
    has_conflict.then_some([ours, theirs])
}
