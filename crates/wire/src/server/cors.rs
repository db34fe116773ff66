//! Which web pages may use the server, and the headers that let a browser know.

use http::header::{self, ORIGIN};
use http::{HeaderMap, HeaderValue, Method, Uri, request};

use crate::heads;

/// Parses an origin as `--allow-origin` gives it. A webview's host is often random, so any scheme
/// but those of the web may have `*` for it.
pub fn parse_origin(text: &str) -> Result<String, String> {
    let origin = text.strip_suffix('/').unwrap_or(text).to_ascii_lowercase();
    let is_origin = match origin.split_once("://") {
        Some(("http" | "https", host)) if host.contains('*') => false,
        Some((_, "*")) => true,
        Some((_, host)) => !host.contains(['/', '?', '#', '*']) && origin.parse::<Uri>().is_ok(),
        None => origin == "null",
    };
    let expected = "expected an origin, such as https://app.example:8443 or vscode-webview://*";
    if is_origin { Ok(origin) } else { Err(expected.to_owned()) }
}

/// Whether a request comes from no page, from one on this machine, or from one of `origins`.
pub(crate) fn admits(origins: &[String], headers: &HeaderMap) -> bool {
    let origin = headers.get(ORIGIN).and_then(|it| it.to_str().ok()).unwrap_or_default();
    let fits = |allowed: &String| match allowed.strip_suffix('*') {
        Some(scheme) => origin.starts_with(scheme),
        None => origin.eq_ignore_ascii_case(allowed),
    };
    !heads::has_foreign_origin(headers) || origins.iter().any(fits)
}

pub(super) fn is_preflight(request: &request::Parts) -> bool {
    request.method == Method::OPTIONS
        && request.headers.contains_key(header::ACCESS_CONTROL_REQUEST_METHOD)
}

/// Lets the page of an admitted request make it, and read the response.
pub(super) fn grant(request: &request::Parts, response: &mut HeaderMap) {
    let Some(origin) = request.headers.get(ORIGIN) else { return };
    response.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
    let mut set = |name, value| response.insert(name, HeaderValue::from_static(value));
    set(header::VARY, "Origin");
    set(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, "true");
    set(header::ACCESS_CONTROL_EXPOSE_HEADERS, "Acp-Connection-Id, Acp-Session-Id");
    if is_preflight(request) {
        set(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE");
        set(header::ACCESS_CONTROL_MAX_AGE, "600");
        set(header::HeaderName::from_static("access-control-allow-private-network"), "true");
        if let Some(asked) = request.headers.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
            response.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, asked.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_origin_is_taken_and_no_pattern_covers_the_web() {
        for good in ["https://App.example:8443/", "tauri://localhost", "vscode-webview://*", "null"]
        {
            assert!(parse_origin(good).is_ok(), "{good}");
        }
        for bad in ["*", "", "app.example", "https://*", "https://*.example", "http://a/b", "x://"]
        {
            assert!(parse_origin(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn an_origin_is_matched_whole() {
        let origins = ["https://app.example", "vscode-webview://*"].map(str::to_owned);
        let is_admitted = |origin| {
            admits(&origins, &HeaderMap::from_iter([(ORIGIN, HeaderValue::from_static(origin))]))
        };
        let admitted = ["https://app.example", "vscode-webview://1a2b", "http://localhost:3000"];
        assert!(admitted.into_iter().all(is_admitted));
        let refused = ["https://app.example.org", "https://app.example:1", "null", ""];
        assert!(!refused.into_iter().any(is_admitted));
    }
}
