//! The `[http]` line that facts in `matrix.json` assert on.

use std::io::Write;

use http::header::{ACCEPT, CONTENT_TYPE, UPGRADE};
use http::{StatusCode, request};

use crate::{CONNECTION_ID, SESSION_ID};

pub(super) fn write(request: &request::Parts, status: StatusCode) {
    let request::Parts { method, uri, version, headers, .. } = request;
    let mut line = Vec::with_capacity(256);
    let _ = write!(line, "[http] {method} {} {version:?} -> {}", uri.path(), status.as_str());
    let fields = [
        (" ct=\"", CONTENT_TYPE),
        (" accept=\"", ACCEPT),
        (" conn=\"", CONNECTION_ID),
        (" sess=\"", SESSION_ID),
        (" upgrade=\"", UPGRADE),
    ];
    for (label, name) in fields {
        line.extend_from_slice(label.as_bytes());
        line.extend(headers.get(name).map_or(&[][..], |value| value.as_bytes()).escape_ascii());
        line.push(b'"');
    }
    line.push(b'\n');
    // One write, so that the line stays whole beside other output.
    let _ = std::io::stderr().write_all(&line);
}
