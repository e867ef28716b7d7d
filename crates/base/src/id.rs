//! Finds what the user means by the first characters of an id.

use anyhow::{Result, bail};

use crate::tr_error;

/// A shorter word is not taken for the start of a memory's id, which it might match by chance.
pub const MIN_ID_PREFIX: usize = 4;

/// Returns the id that is `prefix`, or else the only one that starts with it. An id may be listed twice.
pub fn by_prefix<'a>(
    prefix: &str,
    ids: impl IntoIterator<Item = &'a str>,
) -> Result<Option<&'a str>> {
    if prefix.is_empty() {
        return Ok(None);
    }
    let found: Vec<&str> = ids.into_iter().filter(|id| id.starts_with(prefix)).collect();
    if let Some(exact) = found.iter().find(|id| **id == prefix) {
        return Ok(Some(exact));
    }
    let Some(one) = found.first() else { return Ok(None) };
    if let Some(other) = found.iter().find(|other| *other != one) {
        bail!(tr_error!(
            "{prefix:?} starts both {one} and {other}; give more of the id",
            "{one} 和 {other} 都以 {prefix:?} 开头；请多给几位编号"
        ));
    }
    Ok(Some(one))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_finds_one_id_or_says_why_not() {
        let find = |prefix| by_prefix(prefix, ["ab12", "ab1", "ab34", "cd56", "cd56"]);
        assert_eq!(find("ab1").unwrap(), Some("ab1"));
        assert_eq!(find("ab3").unwrap(), Some("ab34"));
        assert_eq!(find("c").unwrap(), Some("cd56"));
        assert_eq!(find("x").unwrap(), None);
        assert_eq!(find("").unwrap(), None);
        let error = find("ab").unwrap_err().to_string();
        assert_eq!(error, "\"ab\" starts both ab12 and ab1; give more of the id");
    }
}
