//! Names that a disk takes for one, as those of macOS and Windows do if only their case differs.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Fails if two of `paths`, which start from `root`, would be one file or one folder there.
pub fn check_apart<'a>(root: &Path, paths: impl Iterator<Item = &'a Path>) -> io::Result<()> {
    let mut spellings = HashMap::new();
    for path in paths {
        let folded = path.to_string_lossy().to_lowercase();
        let first = *spellings.entry(folded).or_insert(path);
        if first != path && are_one(&Path::new(".").join(root), first, path) {
            return Err(io::Error::other(format!(
                "`{}` and `{}` would be one, as this disk ignores case; rename one, or use a disk \
                 that tells them apart",
                first.display(),
                path.display()
            )));
        }
    }
    Ok(())
}

fn are_one(root: &Path, one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| {
        let found = root.join(path).metadata().ok()?;
        Some((found.dev(), found.ino()))
    };
    match [one, other].map(identity) {
        // Where nothing can be written, the writing itself will say so.
        [None, None] => try_out(root, one, other).unwrap_or(false),
        [one, other] => one == other,
    }
}

/// Makes `one` in a temporary folder near its place, and looks for `other` there.
fn try_out(root: &Path, one: &Path, other: &Path) -> io::Result<bool> {
    let place = root.join(one);
    let nearest = place.ancestors().find(|folder| folder.is_dir());
    let trial = tempfile::TempDir::with_prefix_in(".respline-", nearest.unwrap_or(root))?;
    std::fs::create_dir_all(trial.path().join(one))?;
    Ok(trial.path().join(other).exists())
}
