//! Finds a repository's origin, and parses the URL of a remote into a [`RemoteUrl`].
//!
//! Users' memories store the `owner/name` that comes out, so no URL may ever give another one.

use std::path::Path;

use crate::store;

#[derive(Debug)]
pub struct RemoteUrl {
    /// The host keeps its case, by which ssh tells aliases apart. It has no login and no port.
    pub host: String,
    /// This is `owner/name` in lower case, whichever protocol, login or alias the URL uses. If the
    /// path has no owner, whatever precedes the name stands in for it.
    pub repository: String,
    pub is_ssh: bool,
    path: String,
}

impl RemoteUrl {
    /// Returns `None` for a folder on this machine. The caller strips a final `.git` or slash.
    pub fn parse(url: &str) -> Option<Self> {
        // One letter before a colon is a Windows drive.
        if url.starts_with("file:") || url.find(':')? < 2 {
            return None;
        }
        let (is_ssh, rest, path) = match url.split_once("://") {
            Some((scheme, rest)) => (scheme.contains("ssh"), rest, rest.split_once('/')),
            None => (true, url, url.split_once(':').filter(|(host, _)| !host.contains('/'))),
        };
        let host = rest.split('/').next()?.rsplit('@').next()?.split(':').next()?;
        let mut parts = url.rsplit(['/', ':']);
        let name = parts.next()?;
        let owner = parts.next()?.rsplit('@').next()?;
        Some(Self {
            host: host.to_owned(),
            repository: format!("{owner}/{name}").to_lowercase(),
            is_ssh,
            path: path.map_or("", |(_, path)| path).to_lowercase(),
        })
    }

    /// Returns false for what git could not fetch from a server, such as `/srv/a:b/kiln`.
    pub fn has_host_and_path(&self) -> bool {
        !self.host.is_empty() && !self.path.is_empty()
    }

    /// Returns `owner/name` only if the path itself ends in those two parts.
    pub fn exact_repository(&self) -> Option<String> {
        let prefix = self.path.strip_suffix(&self.repository)?;
        (prefix.is_empty() || prefix.ends_with('/')).then(|| self.repository.clone())
    }
}

/// Returns the URL or folder of the remote named origin, or else of the only remote, without a
/// final `.git` or slash. It reads git's config file, which costs less than starting git.
pub(crate) fn origin(common_dir: &Path) -> Option<String> {
    origin_in(&store::read_text_lossy(&common_dir.join("config")).ok()??)
}

fn origin_in(config: &str) -> Option<String> {
    let lines = config.lines().map(str::trim);
    let remotes: Vec<&str> = lines.filter(|line| line.starts_with("[remote \"")).collect();
    let heading = if let [only] = remotes[..] { only } else { "[remote \"origin\"]" };
    let url = value_in(config, heading, "url")?.trim_end_matches("/.").trim_end_matches('/');
    Some(url.trim_end_matches(".git").trim_end_matches('/').to_owned())
}

/// Returns the remote's name for the branch that `branch` tracks.
pub fn tracked_by(folder: &Path, branch: &str) -> Option<String> {
    let config = store::read_text_lossy(&super::common_dir(folder)?.join("config")).ok()??;
    let merged = value_in(&config, &format!("[branch \"{branch}\"]"), "merge")?;
    merged.strip_prefix("refs/heads/").map(str::to_owned)
}

fn value_in<'c>(config: &'c str, heading: &str, key: &str) -> Option<&'c str> {
    let section = config.lines().map(str::trim).skip_while(|line| *line != heading).skip(1);
    let (_, value) = section
        .take_while(|line| !line.starts_with('['))
        .filter_map(|line| line.split_once('='))
        .find(|(name, _)| name.trim() == key)?;
    Some(value.trim().trim_matches('"'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_as_origin(url: &str) -> Option<RemoteUrl> {
        let config = format!("[core]\n\turl = no\n[remote \"origin\"]\r\n\turl = {url}\r\n");
        RemoteUrl::parse(&origin_in(&config).unwrap())
    }

    #[test]
    fn every_form_of_a_url_gives_its_host_and_repository() {
        for (text, host, repository, is_ssh, is_exact) in [
            ("https://me:pw@example.com/Acme/kiln.git", "example.com", "acme/kiln", false, true),
            ("https://example.com/group/acme/kiln", "example.com", "acme/kiln", false, true),
            ("git@Work:acme/kiln", "Work", "acme/kiln", true, true),
            ("work:/acme/kiln.git/", "work", "acme/kiln", true, true),
            ("ssh://git@example.com:22/acme/kiln/", "example.com", "acme/kiln", true, true),
            // These name no owner, but memories are stored under what they give.
            ("git@work:kiln", "work", "work/kiln", true, false),
            ("https://example.com:8080/kiln", "example.com", "8080/kiln", false, false),
            ("/srv/a:b/kiln", "", "b/kiln", true, false),
        ] {
            let url = parse_as_origin(text).unwrap();
            assert_eq!((&*url.host, &*url.repository, url.is_ssh), (host, repository, is_ssh));
            assert_eq!(url.exact_repository().is_some(), is_exact, "{text}");
            assert_eq!(url.has_host_and_path(), !host.is_empty(), "{text}");
        }
        for folder in ["/srv/git/kiln", "C:/acme/kiln", "file:///acme/kiln", "../kiln"] {
            assert!(parse_as_origin(folder).is_none(), "{folder}");
        }
    }
}
