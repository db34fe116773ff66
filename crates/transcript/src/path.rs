//! Paths as text, each by the rules of its own system, whichever system reads the recording.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

const NOT_IN_A_URI: &AsciiSet = &CONTROLS.add(b' ').add(b'#').add(b'%').add(b'?');

/// Whether a path is absolute: `/a`, `C:\a` or `\\host\share\a`. `C:a` and `\a` are not, since each
/// depends on where a Windows process is.
pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || is_windows(path)
}

/// Whether a path is absolute in drive or UNC form.
pub fn is_windows(path: &str) -> bool {
    match path.strip_prefix(r"\\") {
        Some(rest) => rest.split_once(['\\', '/']).is_some_and(|(host, share)| {
            !host.is_empty() && !share.is_empty() && !share.starts_with(['\\', '/'])
        }),
        None => has_drive(path),
    }
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic())
}

/// A Windows path with `/` between its parts and no `\\?\`. Any other stays as it is.
pub fn with_slashes(path: &str) -> String {
    if !is_windows(path) {
        return path.to_owned();
    }
    let path = path.replace('\\', "/");
    match (path.strip_prefix("//?/UNC/"), path.strip_prefix("//?/")) {
        (Some(share), _) => format!("//{share}"),
        (None, Some(rest)) if has_drive(rest) => rest.to_owned(),
        _ => path,
    }
}

/// The form in which the spellings of one path agree. Windows ignores case, and takes either slash.
pub fn comparable(path: &str) -> String {
    let is_windows = is_windows(path) || path.starts_with("//");
    let path = if is_windows { with_slashes(path).to_lowercase() } else { path.to_owned() };
    path.trim_end_matches('/').to_owned()
}

/// The `file:` URI of an absolute path.
pub fn to_uri(path: &str) -> String {
    let before = match with_slashes(path) {
        drive if has_drive(&drive) => "///",
        _ if is_windows(path) => "",
        _ => "//",
    };
    format!("file:{before}{}", utf8_percent_encode(&with_slashes(path), NOT_IN_A_URI))
}

/// The path in a `file:` URI, with its escapes left in. Any other text stays as it is.
pub fn of_uri(uri: &str) -> &str {
    let Some(rest) = uri.strip_prefix("file://") else { return uri };
    match rest.strip_prefix('/') {
        Some(path) if has_drive(path) => path,
        None if !has_drive(rest) => &uri["file:".len()..],
        _ => rest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_absolute_by_its_own_systems_rules() {
        for path in ["/", "/a", r"C:\", "c:/a", r"\\host\share", r"\\?\C:\a", "//host/share"] {
            assert!(is_absolute(path), "{path}");
        }
        for path in
            ["", "a/b", "~/a", "C:", "C:a", r"\a", r"\\", r"\\host", r"\\host\", "file:///a"]
        {
            assert!(!is_absolute(path), "{path}");
        }
    }

    #[test]
    fn only_windows_spellings_agree() {
        let same = |a, b| comparable(a) == comparable(b);
        assert!(same(r"C:\Work\a\", "c:/work/A") && same(r"\\?\C:\a", r"C:\a"));
        assert!(same(r"\\?\UNC\host\share\a", "//HOST/share/a") && same("/a/", "/a"));
        assert!(!same("/Work", "/work") && !same(r"/a\b", "/a/b") && !same(r"C:\a", r"D:\a"));
    }

    #[test]
    fn each_form_has_its_uri() {
        for (path, uri, back) in [
            ("/a b/#c", "file:///a%20b/%23c", "/a%20b/%23c"),
            (r"C:\a\b", "file:///C:/a/b", "C:/a/b"),
            (r"\\host\share\a", "file://host/share/a", "//host/share/a"),
        ] {
            assert_eq!((&*to_uri(path), of_uri(uri)), (uri, back));
        }
    }
}
