//! The documents in a folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::InputError;

/// The YAML and JSON files of a folder, by name; or the path itself, if it is no folder.
pub fn documents_at(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path).and_then(|it| it.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.map_err(|error| InputError::new(path, format!("cannot be read: {error}")))?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end)) && !name.starts_with('.')
    });
    files.sort();
    if files.is_empty() {
        return Err(InputError::new(path, "holds no .yaml, .yml or .json file"));
    }
    Ok(files)
}
