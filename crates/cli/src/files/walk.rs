//! Finds the files below a folder.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::Files;
use crate::InputError;

impl Files<'_> {
    /// The files with one of some endings, hidden ones aside. It counts the links that lead nowhere, or in a circle.
    pub(crate) fn below(self, folder: &Path, endings: &[&str], dead: &mut usize) -> Result<Vec<PathBuf>, InputError> {
        let is_shown = |entry: &DirEntry| {
            let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
            entry.depth() == 0 || !(is_hidden || self.excludes(entry.path(), folder))
        };
        let mut files = Vec::new();
        for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
            match entry {
                Ok(entry) => {
                    let name = entry.file_name().to_string_lossy().to_ascii_lowercase();
                    let is_wanted = entry.file_type().is_file() && endings.iter().any(|ending| name.ends_with(ending));
                    files.extend(is_wanted.then(|| entry.into_path()));
                }
                Err(error) if error.path().is_some_and(|path| self.excludes(path, folder)) => {}
                Err(error) if error.path().is_some_and(Path::is_symlink) => *dead += 1,
                Err(error) => return Err(InputError::new(folder.display(), None, error)),
            }
        }
        let lack =
            || InputError::new(folder.display(), None, format!("the folder has no {} file", endings.join(" or ")));
        Some(files).filter(|files| !files.is_empty()).ok_or_else(lack)
    }

    /// By its name, its path as it is shown, or its path below the folder.
    pub(super) fn excludes(self, path: &Path, folder: &Path) -> bool {
        let below = [Path::new("."), folder].map(|start| path.strip_prefix(start).ok());
        let mut forms = [Some(path), path.file_name().map(Path::new)].into_iter().chain(below).flatten();
        forms.any(|form| self.exclude.iter().any(|pattern| pattern.matches_path(form)))
    }
}
