//! This module finds the files that Claude Code's settings keep its model from reading unasked
//! (2.1.358).

use std::path::Path;

use glob::Pattern;
use handoff_base::Environment;
use serde_json::Value;

use super::settings::{Scope, Settings};
use crate::calls::values::items;

/// Returns the patterns of the `deny` and `ask` rules for `Read`.
pub fn denied_reads(env: &Environment, project: &Path) -> Vec<Pattern> {
    let settings = Settings::load(env, project);
    let lists =
        settings.values(&["permissions", "deny"]).chain(settings.values(&["permissions", "ask"]));
    let mut patterns = Vec::new();
    for (scope, list) in lists {
        let root = if scope == Scope::User { &env.config_dir } else { project };
        for rule in items(list).iter().filter_map(Value::as_str) {
            patterns.extend(pattern_of(rule, [&env.home, root, project]));
        }
    }
    patterns
}

/// A path that starts with one slash is from `root`, which depends on the settings file.
fn pattern_of(rule: &str, [home, root, project]: [&Path; 3]) -> Option<Pattern> {
    let path = match rule.trim() {
        "Read" => "//**",
        rule => rule.strip_prefix("Read(")?.strip_suffix(')')?.trim(),
    };
    let below = |folder: &Path| Pattern::escape(&folder.to_string_lossy());
    let (start, rest) = if let Some(rest) = path.strip_prefix("//") {
        (String::new(), rest)
    } else if let Some(rest) = path.strip_prefix("~/") {
        (below(home), rest)
    } else if let Some(rest) = path.strip_prefix('/') {
        (below(root), rest)
    } else {
        (below(project) + "/**", path.trim_start_matches("./"))
    };
    // Git takes `a**` for `a*`, where the library refuses it.
    let name = |name: &str| if name == "**" { name.to_owned() } else { name.replace("**", "*") };
    let rest = Vec::from_iter(rest.trim_end_matches('/').split('/').map(name)).join("/");
    let literally = |_| Pattern::new(&format!("{start}/{}", Pattern::escape(&rest)));
    Pattern::new(&format!("{start}/{rest}")).or_else(literally).ok()
}

#[cfg(all(test, unix))]
mod tests {
    use handoff_base::access::is_denied;

    use super::*;

    #[test]
    fn each_form_of_a_rule_denies_its_files_and_no_others() {
        for (rule, denied, allowed) in [
            ("Read(./hr/**)", "/work/[a]/hr/2026/pay.md", "/work/[a]/hrs/pay.md"),
            ("Read(hr/)", "/work/[a]/docs/HR/pay.md", "/work/hr/pay.md"),
            ("Read(*.md)", "/work/[a]/docs/plan.md", "/work/[a]/docs/plan.txt"),
            ("Read(/docs/plan**)", "/root/docs/plans/a.md", "/root/app/docs/plan.md"),
            ("Read(~/notes)", "/home/notes/a.md", "/work/[a]/notes/a.md"),
            ("Read(//etc/*.conf)", "/etc/a.conf", "/etc/a/b.txt"),
            ("Read(a[b)", "/work/[a]/a[b", "/work/[a]/ab"),
        ] {
            let variables = [("RULE".to_owned(), rule.to_owned())];
            let env = Environment::new("/home".into(), variables, 0);
            let env = env.denying("/work/[a]".into(), |env, project| {
                let folders = [&env.home, Path::new("/root"), project];
                Vec::from_iter(pattern_of(env.var("RULE").unwrap(), folders))
            });
            assert!(is_denied(&env, Path::new(denied)), "{rule}");
            assert!(!is_denied(&env, Path::new(allowed)), "{rule}");
        }
        assert!(pattern_of("Edit(./hr/**)", [Path::new("/"); 3]).is_none());
    }
}
