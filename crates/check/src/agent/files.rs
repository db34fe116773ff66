//! The `fs/*` methods, confined to one folder.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use interop_engine::RpcError;
use interop_process::files::{may_lead_under, real_path};
use interop_protocol::code;
use serde_json::{Value, json};

/// No case makes a file near this size, and a larger one would not fit in a frame.
const MAX_READ_BYTES: u64 = 8 * 1024 * 1024;

pub(super) fn bytes(root: &Path, params: &Value) -> Result<Vec<u8>, RpcError> {
    let path = confined(root, params)?;
    if fs::metadata(&path).map_err(failed)?.len() > MAX_READ_BYTES {
        return Err(RpcError::new(RpcError::INVALID_PARAMS, "The file is too large"));
    }
    fs::read(path).map_err(failed)
}

pub(super) fn read(root: &Path, params: &Value) -> Result<Value, RpcError> {
    let text =
        String::from_utf8(bytes(root, params)?).map_err(|error| failed(io::Error::other(error)))?;
    let number = |key: &str| params[key].as_u64().and_then(|number| usize::try_from(number).ok());
    let lines = text.split_inclusive('\n').skip(number("line").unwrap_or(1).saturating_sub(1));
    Ok(json!({"content": lines.take(number("limit").unwrap_or(usize::MAX)).collect::<String>()}))
}

pub(super) fn write(root: &Path, params: &Value) -> Result<Value, RpcError> {
    let path = confined(root, params)?;
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(failed)?;
    fs::write(path, params["content"].as_str().unwrap_or_default()).map_err(failed)?;
    Ok(json!({}))
}

/// The request's path with its symlinks resolved, if that is a plain file under `root` or could
/// become one.
fn confined(root: &Path, params: &Value) -> Result<PathBuf, RpcError> {
    let path = Path::new(params["path"].as_str().unwrap_or_default());
    let resolve = || {
        // A dangling symlink counts as present, and then fails to resolve.
        let present = path.ancestors().find(|part| part.symlink_metadata().is_ok())?;
        let mut rest = path.strip_prefix(present).ok()?.components();
        let mut real = real_path(present).ok()?;
        real.extend(rest.clone());
        let is_plain = rest.all(|part| matches!(part, Component::Normal(_)));
        (is_plain && real.starts_with(root) && (real.is_file() || !real.exists())).then_some(real)
    };
    let refusal = || RpcError::new(RpcError::INVALID_PARAMS, "Not a file in the session's folder");
    may_lead_under(path, root).then(resolve).flatten().ok_or_else(refusal)
}

fn failed(error: io::Error) -> RpcError {
    let code =
        if error.kind() == ErrorKind::NotFound { code::NOT_FOUND } else { RpcError::INTERNAL };
    RpcError::new(code, error)
}

#[cfg(test)]
mod tests {
    use interop_process::files::symlink;

    use super::*;

    #[test]
    fn nothing_outside_the_folder_is_read_or_written() {
        let scratch = tempfile::tempdir().unwrap();
        let outside = real_path(scratch.path()).unwrap();
        let root = outside.join("root");
        fs::create_dir(&root).unwrap();
        fs::write(outside.join("secret"), "kept").unwrap();
        symlink(&outside, root.join("folder")).unwrap();
        symlink(outside.join("secret"), root.join("file")).unwrap();
        symlink(outside.join("new"), root.join("dangling")).unwrap();
        for name in ["../secret", "folder/secret", "folder/new", "file", "dangling", "a/../../new"]
        {
            let params = json!({"path": root.join(name), "content": "lost"});
            assert!(read(&root, &params).is_err() && write(&root, &params).is_err(), "{name}");
        }
        assert_eq!(fs::read_to_string(outside.join("secret")).unwrap(), "kept");
        assert!(!outside.join("new").exists());

        let params =
            json!({"path": root.join("a/b"), "content": "1\n2\n3\n", "line": 2, "limit": 1});
        assert_eq!(read(&root, &params).unwrap_err().0["code"], code::NOT_FOUND);
        write(&root, &params).unwrap();
        assert_eq!(read(&root, &params).unwrap()["content"], "2\n");
    }
}
