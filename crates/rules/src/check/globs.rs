//! Matches paths against globs, which are written as in `.gitignore` and hold for all below them.
//!
//! People name a folder such as `db/migrations` without its whole path. So a glob with a slash in
//! it is looked for at every depth too, unless the project's root has a file or folder of that name.

use std::borrow::Cow;
use std::path::Path;

use handoff_base::project::spelling;
use handoff_shell::folder;

use super::site::Site;

/// `.env.example` is there to be edited and committed.
const TEMPLATE_SUFFIXES: [&str; 3] = [".example", ".sample", ".template"];
/// Tools leave these in any folder.
const LITTER: [&str; 4] = ["__pycache__", ".pytest_cache", ".DS_Store", ".pyc"];
const MAX_ALTERNATIVES: usize = 64;

/// Returns whether one of `globs` names `path`, and none that begins with `!` does. With no other
/// globs than those, any file of the project is meant.
pub(super) fn cover(globs: &[String], path: &str, site: &Site) -> bool {
    let is_litter = |name: &str| LITTER.iter().any(|litter| name.contains(litter));
    let is_template = TEMPLATE_SUFFIXES.iter().any(|suffix| path.ends_with(suffix));
    let covers = |glob: &String| {
        names(glob, path, site)
            && (!is_litter(path) || is_litter(glob))
            && !(is_template && glob.ends_with(".*"))
    };
    let mut wanted = globs.iter().filter(|glob| !glob.starts_with('!')).peekable();
    let is_wanted = if wanted.peek().is_none() {
        site.split_at_root(path).is_some()
    } else {
        wanted.any(covers)
    };
    let mut excluded = globs.iter().filter_map(|glob| glob.strip_prefix('!'));
    is_wanted && !excluded.any(|glob| names(glob, path, site))
}

/// Returns whether one of `globs` names something inside the folder that is `removed`.
pub(super) fn go_with(globs: &[String], removed: &str, site: &Site) -> bool {
    let removed = &site.respelled(removed);
    let is_inside = |glob: &String, root: &String| {
        let from_root = site.resolve(root, glob.trim_start_matches('/'));
        let is_inner = folder::below(removed, root).is_some_and(|rest| !rest.is_empty());
        [from_root, site.resolve(root, glob)].iter().any(|named| {
            folder::below(named, removed).is_some() && (is_inner || Path::new(named).exists())
        })
    };
    let mut wanted = globs.iter().filter(|glob| !glob.starts_with('!'));
    wanted.any(|glob| site.roots().iter().any(|root| is_inside(glob, root)))
}

pub(super) fn names(glob: &str, path: &str, site: &Site) -> bool {
    alternatives(glob).iter().any(|glob| names_plainly(glob, path, site))
}

/// Spells out the braces of `*.{ts,tsx}`.
fn alternatives(glob: &str) -> Vec<Cow<'_, str>> {
    let mut spelled = vec![Cow::Borrowed(glob)];
    let mut index = 0;
    while index < spelled.len() && spelled.len() < MAX_ALTERNATIVES {
        let parts = spelled[index].split_once('}').and_then(|(start, after)| {
            let (before, choices) = start.rsplit_once('{')?;
            Some(Vec::from_iter(choices.split(',').map(|it| [before, it, after].concat().into())))
        });
        match parts {
            Some(parts) => _ = spelled.splice(index..=index, parts),
            None => index += 1,
        }
    }
    spelled
}

fn names_plainly(glob: &str, path: &str, site: &Site) -> bool {
    let wanted = components(glob.trim_start_matches('~'));
    if !is_within(&wanted, &components(path), false) && !folder::is_rooted(glob) {
        return false;
    }
    if folder::is_rooted(glob) && names_whole(&site.resolve("/", glob), path, site) {
        return true;
    }
    site.split_at_root(path).is_some_and(|(root, inner)| {
        let is_anchored = glob.starts_with(['/', '~']) || glob.starts_with("./");
        let is_in_root = || {
            let literal = wanted.iter().take_while(|part| folder::is_literal(part));
            let named = Vec::from_iter(literal.copied()).join("/");
            wanted.len() > 1 && !named.is_empty() && Path::new(root).join(named).exists()
        };
        is_within(&wanted, &components(&inner), true)
            || (is_within(&wanted, &components(&inner), false) && !is_anchored && !is_in_root())
    })
}

/// Returns whether an absolute `glob` names `path`, in whichever spelling either has the project.
fn names_whole(glob: &str, path: &str, site: &Site) -> bool {
    let names = |glob: &str, path: &str| is_within(&components(glob), &components(path), true);
    // `/*.md` and `/**/a` are meant from the project's root.
    let is_absolute = components(glob).first().is_some_and(|first| folder::is_literal(first));
    let has_same_name = || {
        let own = components(glob);
        is_within(&own[own.len() - 1..], &components(path), false)
    };
    is_absolute
        && (names(glob, path)
            || (has_same_name() && names(&site.respelled(glob), &site.respelled(path))))
}

pub(crate) fn components(path: &str) -> Vec<&str> {
    path.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect()
}

/// Returns whether `path` is what `glob` names, or below it.
pub(crate) fn is_within(glob: &[&str], path: &[&str], is_anchored: bool) -> bool {
    if glob.is_empty() {
        return false;
    }
    let mut rest = path;
    for (index, run) in
        glob.split(|part| *part == "**").enumerate().filter(|(_, run)| !run.is_empty())
    {
        let is_match = |window: &[&str]| {
            run.iter().zip(window).all(|(wanted, name)| matches_name(wanted, name))
        };
        match rest.windows(run.len()).position(is_match) {
            Some(start) if start == 0 || index > 0 || !is_anchored => {
                rest = &rest[start + run.len()..]
            }
            _ => return false,
        }
    }
    true
}

/// Returns whether one name matches `glob`. A name such as `[slug]` also matches itself.
pub(super) fn matches_name(glob: &str, name: &str) -> bool {
    const WILDCARDS: [char; 3] = ['*', '?', '['];
    if let Some(ending) = glob.strip_prefix('*').filter(|rest| !rest.contains(WILDCARDS)) {
        return name.ends_with(ending);
    }
    glob.eq_ignore_ascii_case(name)
        || spelling::is_same_name(glob, name)
        || (glob.contains(WILDCARDS) && glob::Pattern::new(glob).is_ok_and(|it| it.matches(name)))
}
