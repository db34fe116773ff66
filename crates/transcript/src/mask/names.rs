//! Which names and values are likely to be credentials.

/// Whether a variable, header, flag or query parameter of this name is likely to hold a credential.
pub fn is_key_like(name: &str) -> bool {
    const ENDINGS: [&str; 12] = [
        "key",
        "keys",
        "token",
        "secret",
        "password",
        "passwd",
        "passphrase",
        "credential",
        "credentials",
        "authorization",
        "cookie",
        "signature",
    ];
    const WORDS: [&str; 6] = ["auth", "pass", "pat", "pw", "sig", "jwt"];
    const SWITCHES: [&str; 4] = ["--no-", "--skip-", "--disable-", "--without-"];
    let name = name.to_ascii_lowercase();
    let mut words = name.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    !SWITCHES.iter().any(|start| name.starts_with(start))
        && (words.clone().next_back().is_some_and(|last| WORDS.contains(&last))
            || words.any(|word| ENDINGS.iter().any(|ending| word.ends_with(ending))))
}

/// Whether this name can only be a credential's. Unlike [`is_key_like`], it leaves out `sortKey`.
pub fn is_secret_name(name: &str) -> bool {
    const ENDINGS: [&str; 14] = [
        "password",
        "passwd",
        "passphrase",
        "apikey",
        "secret",
        "secretkey",
        "privatekey",
        "accesskey",
        "accesstoken",
        "refreshtoken",
        "authtoken",
        "apitoken",
        "bearertoken",
        "authorization",
    ];
    let name = name.to_ascii_lowercase().replace(['_', '-', ' '], "");
    ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Whether this is a credential under that name. After `auth` may stand a way to log in.
pub fn is_credential(name: &str, value: &[u8]) -> bool {
    const LOGINS: [&str; 10] = [
        "api-key",
        "apikey",
        "auto",
        "chatgpt",
        "disabled",
        "gemini-api-key",
        "none",
        "oauth",
        "oauth-personal",
        "terminal",
    ];
    let names_login = || LOGINS.iter().any(|login| login.as_bytes() == value);
    is_key_like(name) && !(name.to_ascii_lowercase().ends_with("auth") && names_login())
}

/// Whether a value has a long run of letters and digits, as a generated secret does.
pub(super) fn looks_random(value: &[u8]) -> bool {
    let is_mixed = |run: &[u8]| {
        let digits = run.iter().filter(|byte| byte.is_ascii_digit()).count();
        let capitals = run.iter().filter(|byte| byte.is_ascii_uppercase()).count();
        digits > 0 && digits < run.len() || capitals > 4
    };
    let is_uuid = value.len() == 36 && value.iter().all(|it| it.is_ascii_hexdigit() || *it == b'-');
    is_uuid
        || value
            .split(|byte| !byte.is_ascii_alphanumeric())
            .any(|run| run.len() >= 16 && is_mixed(run))
}

/// Whether the value of a request's header may be a secret: all but the usual ones may.
pub(super) fn is_private_header(name: &str) -> bool {
    const USUAL: [&str; 16] = [
        "accept",
        "access-control-",
        "acp-",
        "cache-control",
        "connection",
        "content-",
        "expect",
        "host",
        "keep-alive",
        "last-event-id",
        "origin",
        "pragma",
        "sec-",
        "transfer-encoding",
        "upgrade",
        "user-agent",
    ];
    !USUAL.iter().any(|start| name.starts_with(start))
}

/// The kind of credential that a URL certainly holds, if it holds one.
pub fn login_in_url(url: &str) -> Option<String> {
    let (_, rest) = url.split_once("://")?;
    let user = rest.split(['/', '?', '#']).next()?.rsplit_once('@');
    if user.is_some_and(|(user, _)| user.contains(':')) {
        return Some("a password".to_owned());
    }
    let mut parameters = rest.split(['?', '&', '#']).skip(1).filter_map(|it| it.split_once('='));
    let (name, _) = parameters.find(|(name, value)| is_secret_name(name) && !value.is_empty())?;
    Some(format!("the parameter `{name}`"))
}
