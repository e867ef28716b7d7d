//! Finds the [`Repository`] on GitHub that a project belongs to, as git and `gh` would.

use std::fmt;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use handoff_base::git::remote::RemoteUrl;
use handoff_base::project::Project;
use handoff_base::text::Language;
use handoff_base::{Environment, git, process, text, tr};

const SSH_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, PartialEq)]
pub struct Repository {
    pub host: String,
    /// The name has the form `owner/name`.
    pub name: String,
}

/// Says why a project has no repository on GitHub.
#[derive(Debug, PartialEq)]
pub enum NoRepository {
    BadSetting(String),
    NoRemote,
    /// This holds the remote's name, and its host if it has one.
    Elsewhere(String, Option<String>),
    /// None of these remotes is named origin.
    Several(Vec<String>),
}

impl Repository {
    /// Goes by `GH_REPO`, as `gh` itself does, or by the choice of `gh repo set-default`, or else
    /// by the origin if that is on GitHub. Without an origin, it takes the only remote that is.
    pub fn of(env: &Environment, project: &Path) -> Option<Self> {
        Self::find(env, project).ok()
    }

    pub fn find(env: &Environment, project: &Path) -> Result<Self, NoRepository> {
        if let Some(setting) = env.var("GH_REPO") {
            return Self::named(env, setting).ok_or(NoRepository::BadSetting(setting.to_owned()));
        }
        let mut remotes = remotes(project);
        if let Some(default) = Self::default_of_gh(env, project, &remotes) {
            return Ok(default);
        }
        if remotes.iter().any(|(name, _)| name == "origin") {
            remotes.retain(|(name, _)| name == "origin");
        }
        let mut found = Vec::<(&String, Self)>::new();
        for (name, url) in &remotes {
            let repository = Self::of_remote(env, project, name, url);
            if let Some(new) = repository.filter(|new| found.iter().all(|(_, old)| old != new)) {
                found.push((name, new));
            }
        }
        match (&found[..], remotes.first()) {
            ([(_, only)], _) => Ok(only.clone()),
            ([], None) => Err(NoRepository::NoRemote),
            ([], Some((name, url))) => {
                Err(NoRepository::Elsewhere(name.clone(), parse_url(url).map(|url| url.host)))
            }
            _ => {
                Err(NoRepository::Several(found.iter().map(|(name, _)| (*name).clone()).collect()))
            }
        }
    }

    /// `gh` marks a remote with `base`, or with the name of a repository on that remote's host.
    fn default_of_gh(
        env: &Environment,
        project: &Path,
        remotes: &[(String, String)],
    ) -> Option<Self> {
        if remotes.is_empty() {
            return None;
        }
        let arguments = ["config", "--get-regexp", r"^remote\..*\.gh-resolved$"];
        let marks = git::output_with_long_timeout(project, &arguments)?;
        marks.lines().find_map(|line| {
            let (remote, choice) = line.strip_prefix("remote.")?.split_once(".gh-resolved ")?;
            let (_, url) = remotes.iter().find(|(name, _)| name == remote)?;
            let marked = Self::of_remote(env, project, remote, url)?;
            if choice == "base" {
                return Some(marked);
            }
            Self::checked(marked.host, Self::named(env, choice)?.name)
        })
    }

    /// `insteadOf` may lead away from GitHub too, to a mirror.
    fn of_remote(env: &Environment, project: &Path, name: &str, url: &str) -> Option<Self> {
        Self::at(env, url).or_else(|| {
            let written = git::output(project, &["config", &format!("remote.{name}.url")])?;
            if written.trim() == url { None } else { Self::at(env, written.trim()) }
        })
    }

    /// Parses `OWNER/NAME`, `HOST/OWNER/NAME` or a URL.
    fn named(env: &Environment, setting: &str) -> Option<Self> {
        if let Some(url) = parse_url(setting) {
            let name = url.exact_repository()?;
            return Self::checked(github_host(env, &url.host).unwrap_or(url.host), name);
        }
        let setting = setting.to_lowercase();
        let (host, name) = match setting.matches('/').count() {
            1 => (env.var("GH_HOST").unwrap_or("github.com"), &*setting),
            _ => setting.split_once('/')?,
        };
        Self::checked(host.to_lowercase(), name.to_owned())
    }

    fn at(env: &Environment, url: &str) -> Option<Self> {
        let url = parse_url(url)?;
        let may_be_alias = url.is_ssh && url.host != "github.com";
        let real = if may_be_alias { behind_alias(env, &url.host) } else { None };
        let host =
            real.and_then(|real| github_host(env, &real)).or_else(|| github_host(env, &url.host));
        Self::checked(host?, url.exact_repository()?)
    }

    /// Refuses an odd host or name, since both become part of a command line and of a file's path.
    fn checked(host: String, name: String) -> Option<Self> {
        let is_sound = is_plain(&host) && name.split('/').all(is_plain);
        (is_sound && name.matches('/').count() == 1 && !host.starts_with('-'))
            .then_some(Self { host, name })
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}/{}", self.host, self.name)
    }
}

impl NoRepository {
    /// Gives the cause and the next step.
    pub fn explain(&self, language: Language) -> String {
        match self {
            Self::BadSetting(setting) => {
                let setting = text::clip(&handoff_base::redact::redact(setting), 100);
                tr!(
                    language,
                    "GH_REPO is {setting:?}; set it to OWNER/NAME",
                    "GH_REPO 的值是 {setting:?}；请设为 OWNER/NAME"
                )
            }
            Self::NoRemote => tr!(
                language,
                "the project has no git remote; GH_REPO can name a repository",
                "项目没有 git 远程仓库；可用 GH_REPO 指定仓库"
            ),
            Self::Elsewhere(remote, None) => tr!(
                language,
                "the remote {remote} is not on GitHub; GH_REPO can name a repository",
                "远程 {remote} 不在 GitHub 上；可用 GH_REPO 指定仓库"
            ),
            Self::Elsewhere(remote, Some(host)) => tr!(
                language,
                "the remote {remote} is not on GitHub, but at {host}; GH_REPO can name a repository, and `gh auth login --hostname {host}` adds an Enterprise host",
                "远程 {remote} 不在 GitHub 上，而在 {host}；可用 GH_REPO 指定仓库，用 `gh auth login --hostname {host}` 添加 Enterprise 主机"
            ),
            Self::Several(remotes) => {
                let remotes = remotes.join(", ");
                tr!(
                    language,
                    "several remotes are on GitHub ({remotes}) and none is named origin; choose one with `gh repo set-default`, or set GH_REPO to its OWNER/NAME",
                    "有多个远程在 GitHub 上（{remotes}），且都不叫 origin；请用 `gh repo set-default` 选择，或把 GH_REPO 设为要用的 OWNER/NAME"
                )
            }
        }
    }
}

fn parse_url(url: &str) -> Option<RemoteUrl> {
    RemoteUrl::parse(url.trim_end_matches('/').trim_end_matches(".git"))
        .filter(RemoteUrl::has_host_and_path)
}

/// Returns each remote's name and URL. Git is asked, since it knows `insteadOf` and included files.
fn remotes(project: &Path) -> Vec<(String, String)> {
    if git::top_level(project).is_none() {
        return Vec::new();
    }
    let Some(listed) = git::output_with_long_timeout(project, &["remote", "--verbose"]) else {
        // Git may be missing, or refuse a folder that another user owns.
        let Project { host, repository, .. } = Project::at(project);
        let origin = |(host, name)| ("origin".to_owned(), format!("{host}:{name}"));
        return host.zip(repository).map(origin).into_iter().collect();
    };
    let remote = |line: &str| {
        let (name, rest) = line.split_once('\t')?;
        Some((name.to_owned(), rest.rsplit_once(" (fetch)")?.0.to_owned()))
    };
    listed.lines().filter_map(remote).collect()
}

/// Returns the name by which `gh` knows `host`, if that is GitHub's or an Enterprise server's.
fn github_host(env: &Environment, host: &str) -> Option<String> {
    let host = host.to_lowercase();
    // `github.com-work` is how people name a second SSH key.
    if ["github.com", "ssh.github.com", "www.github.com"].contains(&&*host)
        || host.starts_with("github.com-")
    {
        return Some("github.com".to_owned());
    }
    let is_chosen = env.var("GH_HOST").is_some_and(|chosen| chosen.eq_ignore_ascii_case(&host));
    let has_githubs_name = host.starts_with("github.") || host.ends_with(".ghe.com");
    (is_chosen || has_githubs_name || is_logged_in_to(env, &host)).then_some(host)
}

/// `gh auth status` would ask the network, so the list of hosts is read where `gh` keeps it.
fn is_logged_in_to(env: &Environment, host: &str) -> bool {
    let places = [("GH_CONFIG_DIR", ""), ("XDG_CONFIG_HOME", "gh"), ("APPDATA", "GitHub CLI")];
    let folder = places
        .iter()
        .find_map(|(variable, below)| Some(Path::new(env.var(variable)?).join(below)))
        .unwrap_or_else(|| env.home.join(".config/gh"));
    let hosts = std::fs::read_to_string(folder.join("hosts.yml")).unwrap_or_default();
    let mut names = hosts.lines().filter_map(|line| line.trim_end().strip_suffix(':'));
    names.any(|name| name.eq_ignore_ascii_case(host))
}

/// Returns the host that ssh would connect to for `alias`, if that is another. `ssh -G` only reads
/// its settings.
fn behind_alias(env: &Environment, alias: &str) -> Option<String> {
    if !is_plain(alias) || alias.starts_with('-') {
        return None;
    }
    let ask = |settings: Option<&Path>| {
        let mut ssh = Command::new("ssh");
        ssh.arg("-G");
        if let Some(file) = settings {
            ssh.arg("-F").arg(file);
        }
        let said = process::run(ssh.arg(alias), b"", SSH_TIMEOUT).ok()?.stdout;
        let host = said.lines().find_map(|line| line.strip_prefix("hostname "))?.trim();
        (!host.eq_ignore_ascii_case(alias)).then(|| host.to_owned())
    };
    // ssh looks in the account's home, which need not be the one that `HOME` names.
    let in_home = Some(env.home.join(".ssh/config")).filter(|file| file.is_file());
    in_home.and_then(|file| ask(Some(&file))).or_else(|| ask(None))
}

fn is_plain(part: &str) -> bool {
    !part.trim_matches('.').is_empty()
        && part.chars().all(|mark| mark.is_ascii_alphanumeric() || "-_.".contains(mark))
}
