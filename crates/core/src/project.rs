//! Which project a folder is, by a name that is the same in every worktree and clone.

use std::path::{Path, PathBuf};

use crate::{git, store};

/// Where the layers are in a project, whichever agent the session is with.
pub(crate) const LAYERS_FOLDER: &str = ".claude";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Project {
    /// In lower case: the repository's name at its origin, or else the main checkout's folder.
    pub name: String,
    /// `owner/name`, which tells two projects of one name apart.
    pub repository: Option<String>,
    /// Where its origin is served.
    pub host: Option<String>,
    /// The main checkout, which worktrees share.
    pub root: PathBuf,
}

impl Project {
    pub fn at(folder: &Path) -> Self {
        let shared = git::common_dir(folder).and_then(|shared| dunce::canonicalize(shared).ok());
        let main = shared
            .as_ref()
            .filter(|shared| shared.ends_with(".git"))
            .and_then(|shared| shared.parent());
        let root = main.or(git::top_level(folder)).unwrap_or(folder).to_owned();
        let origin =
            shared.and_then(|shared| origin(&store::read_text(&shared.join("config")).ok()??));
        let name = origin
            .as_deref()
            .and_then(|origin| origin.rsplit(['/', '\\', ':']).next())
            .map_or_else(|| folder_name(&root), str::to_owned);
        Self {
            name,
            repository: origin.as_deref().and_then(address),
            host: origin.as_deref().and_then(host),
            root,
        }
    }

    /// A project that the user names, wherever it is.
    pub fn named(name: &str) -> Self {
        Self { name: name.trim().to_lowercase(), ..Self::default() }
    }

    /// The folder's name counts too, since a project may get its origin later.
    pub fn is(&self, name: &str, repository: Option<&str>) -> bool {
        let is_other_repository =
            self.repository.as_deref().zip(repository).is_some_and(|(ours, theirs)| ours != theirs);
        let is_folder =
            || self.root.file_name().is_some_and(|folder| folder.eq_ignore_ascii_case(name));
        (self.name == name || is_folder()) && !is_other_repository
    }
}

fn folder_name(folder: &Path) -> String {
    folder.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn origin(config: &str) -> Option<String> {
    let section =
        config.lines().map(str::trim).skip_while(|line| *line != "[remote \"origin\"]").skip(1);
    let (_, url) = section
        .take_while(|line| !line.starts_with('['))
        .filter_map(|line| line.split_once('='))
        .find(|(key, _)| key.trim() == "url")?;
    Some(
        url.trim()
            .trim_matches('"')
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .trim_end_matches('/')
            .to_lowercase(),
    )
}

/// `owner/name` of a network address, whichever protocol, login or alias of the host it uses.
fn address(url: &str) -> Option<String> {
    let is_local = url.starts_with("file:") || url.find(':').is_none_or(|colon| colon < 2);
    let mut parts = url.rsplit(['/', ':']);
    let (name, owner) = (parts.next()?, parts.next()?);
    (!is_local).then(|| format!("{}/{name}", owner.rsplit('@').next().unwrap_or(owner)))
}

fn host(url: &str) -> Option<String> {
    let authority = url.split_once("://").map_or(url, |(_, rest)| rest).split('/').next()?;
    address(url).and(authority.rsplit('@').next()?.split(':').next().map(str::to_owned))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_spelling_of_an_origin_gives_one_address() {
        for url in [
            "https://me:pw@example.com/Acme/kiln.git",
            "git@work:acme/kiln",
            "ssh://git@example.com:22/acme/kiln/",
        ] {
            let origin = super::origin(&format!(
                "[core]\n\turl = no\n[remote \"origin\"]\r\n\turl = {url}\r\n"
            ))
            .unwrap();
            assert_eq!(super::address(&origin).unwrap(), "acme/kiln");
        }
        assert_eq!(super::address("/srv/git/kiln"), None);
    }
}
