//! The cookies of one connection. It has one URL, so domains and paths play no part.

use cookie::Cookie;
use cookie::time::OffsetDateTime;
use http::header::{COOKIE, SET_COOKIE};
use http::{HeaderMap, HeaderValue};

/// A server cannot make the jar grow without end.
const MAX_COOKIES: usize = 180;

#[derive(Debug, Default)]
pub(super) struct Jar {
    /// Each as `name=value`.
    pairs: Vec<String>,
}

impl Jar {
    pub fn store(&mut self, response: &HeaderMap) {
        let values = response.get_all(SET_COOKIE).into_iter();
        for cookie in values.filter_map(|value| Cookie::parse(value.to_str().ok()?).ok()) {
            let expired = match (cookie.max_age(), cookie.expires_datetime()) {
                (Some(age), _) => !age.is_positive(),
                (None, end) => end.is_some_and(|end| end <= OffsetDateTime::now_utc()),
            };
            self.pairs.retain(|pair| pair.split('=').next() != Some(cookie.name()));
            if !expired && self.pairs.len() < MAX_COOKIES {
                self.pairs.push(cookie.stripped().to_string());
            }
        }
    }

    /// Adds the cookies to any that the user gave, since HTTP/1.1 allows one such header.
    pub fn add_to(&self, request: &mut HeaderMap) {
        if self.pairs.is_empty() {
            return;
        }
        let given = request.get(COOKIE).and_then(|value| value.to_str().ok());
        let all: Vec<&str> =
            given.into_iter().chain(self.pairs.iter().map(String::as_str)).collect();
        if let Ok(value) = HeaderValue::try_from(all.join("; ")) {
            request.insert(COOKIE, value);
        }
    }
}
