//! The names that the spec has given out and the built-in schemas lack, from `data/former-names.txt`.

/// Where the spec had this member of a method's messages, such as `result.models`. An empty `member`
/// asks about the method itself.
pub fn source(method: &str, member: &str) -> Option<&'static str> {
    let rows = include_str!("../../data/former-names.txt").lines();
    rows.filter(|row| !row.starts_with(';')).find_map(|row| {
        let mut cells = row.split('|').map(str::trim);
        let is_it = cells.next()?.split(' ').any(|name| name == method) && cells.next()? == member;
        cells.next().filter(|_| is_it)
    })
}
