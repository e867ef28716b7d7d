//! This module reads the YAML between `---` lines at the top of an auto-memory or a rule.

use serde_json::Value;

/// Returns the value of `key` at any depth, since `type` is often under `metadata`. A value that is
/// not text, such as a list of paths, comes back empty.
pub fn value(text: &str, key: &str) -> Option<String> {
    let block = block(text)?;
    // Most files lack the key, and a hook need not start the parser for those.
    if !block.to_ascii_lowercase().contains(&key.to_ascii_lowercase()) {
        return None;
    }
    match serde_saphyr::from_str::<Value>(block) {
        Ok(yaml) => Some(find(&yaml, key)?.as_str().unwrap_or_default().to_owned()),
        // An unquoted colon in a description, or `paths: **/*.ts`, is easily written and is no
        // YAML.
        Err(_) => value_as_written(block, key).map(str::to_owned),
    }
}

/// Returns the texts that `key` lists, in brackets, one to a line or between commas.
pub fn list(text: &str, key: &str) -> Option<Vec<String>> {
    let lines = block(text)?.lines();
    let is_key =
        |line: &str| line.split_once(':').is_some_and(|it| it.0.trim().eq_ignore_ascii_case(key));
    let mut lines = lines.skip_while(|line| !is_key(line));
    let (_, first) = lines.next()?.split_once(':')?;
    // The lines are read as written, since `- **/*.ts` is no YAML and Claude Code takes it.
    let later = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t', '-', ']']));
    let mut items = Vec::new();
    for line in std::iter::once(first).chain(later) {
        let line = line.split(" #").next().unwrap_or_default();
        let mut depth = 0;
        let ends_item = |character| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            character == ',' && depth == 0
        };
        let line = line.trim().trim_start_matches("- ").trim_start_matches('[');
        let line = if line.contains('[') { line } else { line.trim_end_matches(']') };
        items
            .extend(line.split(ends_item).map(|it| it.trim().trim_matches(['"', '\'']).to_owned()));
    }
    items.retain(|item| !item.is_empty());
    Some(items)
}

/// Returns the rest of the line that starts with `key:`, without its quotes.
fn value_as_written<'a>(block: &'a str, key: &str) -> Option<&'a str> {
    let mut entries = block.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = entries.find(|(name, _)| name.trim().eq_ignore_ascii_case(key))?;
    Some(value.trim().trim_matches(['"', '\'']))
}

fn block(text: &str) -> Option<&str> {
    let (_, rest) = text.strip_prefix("---")?.split_once('\n')?;
    let lines = rest.split_inclusive('\n').take_while(|line| line.trim_end() != "---");
    Some(&rest[..lines.map(str::len).sum()])
}

/// An outer entry is preferred to a nested one.
fn find<'a>(yaml: &'a Value, key: &str) -> Option<&'a Value> {
    let entries = yaml.as_object()?;
    match entries.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)) {
        Some((_, value)) => Some(value),
        None => entries.values().find_map(|inner| find(inner, key)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_found_in_any_form_of_yaml_and_beside_a_mistake() {
        for block in [
            "type: feedback",
            "Type: 'feedback' # set by hand\r",
            "metadata: \n  type: feedback",
            "metadata: { type: feedback }",
            "description: |\n  type: not this\ntype: feedback",
            "description: Rule: ask first\ntype: \"feedback\"",
        ] {
            let text = format!("---\n{block}\n---\ntype: body");
            assert_eq!(value(&text, "type").as_deref(), Some("feedback"), "{block}");
        }
    }

    #[test]
    fn paths_are_seen_however_they_are_listed() {
        for paths in [
            "[\"src/**\", '*.{ts,tsx}']",
            "\r\n  - \"src/**\" # code\r\n  - *.{ts,tsx}\r\nname: a",
            "src/**, *.{ts,tsx}",
            "[\n  \"src/**\",\n  \"*.{ts,tsx}\"\n]",
        ] {
            let listed = list(&format!("---\nPaths: {paths}\n---\n"), "paths");
            assert_eq!(listed.unwrap(), ["src/**", "*.{ts,tsx}"], "{paths}");
        }
        for text in ["paths: a", "---\n---\npaths: a", "---\nname: paths\n---\n"] {
            assert_eq!(list(text, "paths"), None, "{text}");
        }
    }
}
