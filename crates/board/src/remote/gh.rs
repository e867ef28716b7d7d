//! GitHub's REST API for Issues, through the user's own `gh` and login.

use std::collections::HashMap;
use std::fmt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use handoff_base::text::time;
use handoff_base::{Environment, Timestamp, process, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Repository;
use super::identity::owner;

const TIME_LIMIT: Duration = Duration::from_secs(20);
const PAGE: usize = 100;
const MAX_PAGES: usize = 50;
const EXIT_LOGGED_OUT: i32 = 4;

/// What GitHub knows a repository as today. Its id outlasts a rename.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub id: u64,
    /// `owner/name`.
    pub full_name: String,
    /// Earlier releases stored neither this nor `visibility`.
    private: Option<bool>,
    visibility: Option<String>,
}

/// Who can read a repository, from the fewest to the most.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Audience {
    Collaborators,
    Enterprise,
    Everyone,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Issue {
    pub number: u64,
    pub title: String,
    pub state: String,
    #[serde(default)]
    locked: bool,
    repository_url: Option<String>,
    pull_request: Option<Value>,
    #[serde(flatten)]
    pub post: Post,
}

/// An Issue's own text, or a comment.
#[derive(Clone, Debug, Deserialize)]
pub struct Post {
    pub id: u64,
    body: Option<String>,
    pub created_at: String,
    updated_at: Option<String>,
    user: Option<User>,
    #[serde(default)]
    author_association: String,
}

#[derive(Clone, Debug, Deserialize)]
struct User {
    login: String,
}

/// A failure that every other call would meet too.
#[derive(Debug)]
pub enum Outage {
    NoProgram,
    LoggedOut(String),
    Offline(String),
    RateLimited(Timestamp),
}

/// A write was refused because the Issue is locked.
#[derive(Debug)]
pub struct Locked;

/// One answer of GitHub's.
struct Answer {
    status: u16,
    location: Option<String>,
    body: String,
}

pub struct Client<'a> {
    env: &'a Environment,
    pub repository: Repository,
    /// Set once GitHub has been asked.
    login: Option<Option<String>>,
    pub(super) collaborators: HashMap<String, Option<bool>>,
    pub known_identity: Option<Identity>,
    /// Of the Issue that was read last.
    is_locked: bool,
}

impl fmt::Display for Locked {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "its Issue is locked against your login; have it unlocked, or `handoff task checkpoint --issue new` makes another"
        )
    }
}

impl std::error::Error for Locked {}

impl fmt::Display for Outage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoProgram => {
                write!(out, "gh cannot be started; install it from https://cli.github.com")
            }
            Self::LoggedOut(host) => {
                write!(out, "gh is not logged in to {host}; run `gh auth login`")
            }
            Self::Offline(host) => write!(out, "{host} cannot be reached; check the network"),
            Self::RateLimited(until) => {
                write!(
                    out,
                    "GitHub's rate limit is reached; it lasts until {}",
                    time::absolute(*until)
                )
            }
        }
    }
}

impl std::error::Error for Outage {}

impl Identity {
    /// The smallest if it is not known.
    pub fn audience(&self) -> Audience {
        match (self.visibility.as_deref(), self.private) {
            (Some("internal"), _) => Audience::Enterprise,
            (Some("public"), _) | (_, Some(false)) => Audience::Everyone,
            _ => Audience::Collaborators,
        }
    }
}

impl Post {
    pub fn exact_text(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    /// The web page saves CRLF.
    pub fn text(&self) -> String {
        self.exact_text().replace("\r\n", "\n")
    }

    pub fn changed_at(&self) -> Timestamp {
        time::read(self.updated_at.as_ref().unwrap_or(&self.created_at)).unwrap_or_default()
    }

    pub fn is_edited(&self) -> bool {
        self.updated_at.as_ref().is_some_and(|updated| *updated != self.created_at)
    }

    /// No person's login has brackets.
    pub fn is_by_app(&self) -> bool {
        self.author().ends_with("[bot]")
    }

    pub fn is_by_known_collaborator(&self) -> bool {
        matches!(&*self.author_association, "OWNER" | "COLLABORATOR")
    }

    pub fn author(&self) -> &str {
        self.user.as_ref().map_or("ghost", |user| &user.login)
    }
}

impl<'a> Client<'a> {
    pub fn new(env: &'a Environment, repository: Repository) -> Self {
        Self {
            env,
            repository,
            login: None,
            collaborators: HashMap::new(),
            known_identity: None,
            is_locked: false,
        }
    }

    /// `None` if the login may not see the repository.
    pub fn identity(&mut self) -> Result<Option<Identity>> {
        if self.known_identity.is_none() {
            let (status, answer) =
                self.send("GET", &format!("repos/{}", self.repository.name), None)?;
            if status != 404 {
                self.known_identity = Some(self.decode(status, &answer)?);
            }
        }
        Ok(self.known_identity.clone())
    }

    pub fn issue(&mut self, number: u64) -> Result<Issue> {
        self.is_locked = false;
        let (status, answer) = self.send("GET", &self.path(&format!("issues/{number}")), None)?;
        let (repository, again) =
            (self.repository.clone(), "`handoff task checkpoint --issue new` makes another");
        ensure!(
            status != 404,
            "{repository} has no Issue #{number}, or your login may not see it, as after a transfer to a private repository; {again}"
        );
        ensure!(
            status != 301,
            "Issue #{number} was transferred to another repository, which its page on GitHub shows; {again}"
        );
        ensure!(
            status != 410,
            "Issue #{number} was deleted, or {repository} has Issues turned off; {again}"
        );
        let issue: Issue = self.decode(status, &answer)?;
        if let Some(there) = self.transferred_to(&issue, number)? {
            let new = issue.number;
            let host = &repository.host;
            bail!(
                "Issue #{number} was transferred to {there}#{new}; {again} here, and with GH_REPO={host}/{there}, `--issue {new}` follows it"
            );
        }
        self.is_locked = issue.locked;
        ensure!(issue.pull_request.is_none(), "#{number} is a pull request, not an Issue; {again}");
        self.ensure_trusted(&issue)?;
        Ok(issue)
    }

    /// `gh` follows a redirect on reading, so only the answer shows that it is from another repository.
    fn transferred_to(&mut self, issue: &Issue, asked_for: u64) -> Result<Option<String>> {
        let url = issue.repository_url.as_deref().unwrap_or_default();
        let there = url.split_once("/repos/").map_or(&*self.repository.name, |(_, name)| name);
        let there = text::clip(there, 140);
        let is_elsewhere = !there.eq_ignore_ascii_case(&self.repository.name)
            && self.identity()?.is_some_and(|own| !own.full_name.eq_ignore_ascii_case(&there));
        Ok((is_elsewhere || issue.number != asked_for).then_some(there))
    }

    /// The user's latest hundred that are open. For an App, those that Apps have opened.
    pub fn own_issues(&mut self) -> Result<Vec<Issue>> {
        let login = self.login()?;
        let creator = login.as_ref().map(|login| format!("&creator={login}")).unwrap_or_default();
        let query = format!("issues?state=open{creator}&sort=updated&per_page={PAGE}");
        let mut issues: Vec<Issue> = self.call("GET", &self.path(&query), None)?;
        issues.retain(|it| it.pull_request.is_none() && (login.is_some() || it.post.is_by_app()));
        Ok(issues)
    }

    /// The oldest first.
    pub(super) fn comments(&self, number: u64) -> Result<Vec<Post>> {
        let mut all = Vec::new();
        for page in 1..=MAX_PAGES {
            let posts: Vec<Post> = self.call(
                "GET",
                &self.path(&format!("issues/{number}/comments?per_page={PAGE}&page={page}")),
                None,
            )?;
            let is_last = posts.len() < PAGE;
            all.extend(posts);
            if is_last {
                return Ok(all);
            }
        }
        bail!(
            "Issue #{number} has over {} comments; `handoff task checkpoint --issue new` makes another",
            PAGE * MAX_PAGES
        )
    }

    pub fn create(&mut self, title: &str, body: &str) -> Result<Issue> {
        self.is_locked = false;
        self.call("POST", &self.path("issues"), Some(json!({ "title": title, "body": body })))
    }

    pub fn update(&self, number: u64, fields: Value) -> Result<Issue> {
        self.call("PATCH", &self.path(&format!("issues/{number}")), Some(fields))
    }

    pub fn comment(&self, number: u64, body: &str) -> Result<Post> {
        self.call(
            "POST",
            &self.path(&format!("issues/{number}/comments")),
            Some(json!({ "body": body })),
        )
    }

    /// `None` with an App's token, which is no user's.
    pub(super) fn login(&mut self) -> Result<Option<String>> {
        if self.login.is_none() {
            self.login = Some(match self.send("GET", "user", None)? {
                (403, _) => None,
                (status, answer) => Some(self.decode::<User>(status, &answer)?.login),
            });
        }
        Ok(self.login.clone().flatten())
    }

    pub(super) fn path(&self, rest: &str) -> String {
        format!("repos/{}/{rest}", self.repository.name)
    }

    fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: Option<Value>,
    ) -> Result<T> {
        self.send(method, path, body).and_then(|(status, answer)| self.decode(status, &answer))
    }

    pub(super) fn decode<T: DeserializeOwned>(&self, status: u16, answer: &str) -> Result<T> {
        let repository = &self.repository;
        if !(200..300).contains(&status) {
            let message = serde_json::from_str::<Value>(answer).unwrap_or_default()["message"]
                .as_str()
                .map(|text| text::clip(text, 200));
            let message = message.unwrap_or_default();
            let step = match status {
                300..400 => {
                    "it or the Issue has moved; correct the remote with `git remote set-url`, or `handoff task checkpoint --issue new` makes another Issue"
                }
                403 if message.contains("archived") => {
                    "unarchive it, or set GH_REPO to another repository"
                }
                403 if message.contains("by integration") => {
                    "give the App or the workflow permission to write Issues"
                }
                403 if self.is_locked || message.contains("is locked") => bail!(Locked),
                410 => "turn its Issues on, or set GH_REPO to another repository",
                500.. => "try again later",
                _ => "check that your login may write Issues there, with `gh auth status`",
            };
            bail!("{repository} answered {status} ({message}); {step}");
        }
        serde_json::from_str(answer)
            .with_context(|| format!("the answer from {repository} is not understood"))
    }

    /// `gh` cannot send its input twice, so the redirect of a write to a renamed repository is left to us.
    pub(super) fn send(
        &self,
        method: &str,
        path: &str,
        body: Option<Value>,
    ) -> Result<(u16, String)> {
        let mut answer = self.send_once(method, path, body.as_ref())?;
        let location = answer.location.as_deref().filter(|_| matches!(answer.status, 307 | 308));
        if let Some(moved) = location.and_then(|location| self.in_same_repository(location, path)) {
            answer = self.send_once(method, &moved, body.as_ref())?;
        }
        Ok((answer.status, answer.body))
    }

    /// The path of `location`, if it is `path` under another name of this repository. The host stays ours.
    fn in_same_repository(&self, location: &str, path: &str) -> Option<String> {
        let rest = path.strip_prefix(&self.path(""))?;
        let base = location.strip_suffix(rest)?.strip_suffix('/')?;
        let known = self.known_identity.as_ref();
        if let Some((_, id)) = base.rsplit_once("/repositories/") {
            let id: u64 = id.parse().ok()?;
            return known
                .is_none_or(|own| own.id == id)
                .then(|| format!("repositories/{id}/{rest}"));
        }
        let (_, name) = base.split_once("/repos/")?;
        let is_same = match known {
            Some(own) => own.full_name.eq_ignore_ascii_case(name),
            None => owner(name).eq_ignore_ascii_case(owner(&self.repository.name)),
        };
        is_same.then(|| format!("repos/{name}/{rest}"))
    }

    fn send_once(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Answer> {
        let (mut gh, host) = (Command::new("gh"), &self.repository.host);
        gh.args(["api", "--include", "--hostname", host, "--method", method, path])
            .args(body.iter().flat_map(|_| ["--input", "-"]));
        gh.env("NO_COLOR", "1")
            .env("GH_NO_UPDATE_NOTIFIER", "1")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("GH_FORCE_TTY");
        let finished = process::run(
            &mut gh,
            body.map(|body| body.to_string()).unwrap_or_default().as_bytes(),
            TIME_LIMIT,
        );
        let finished = finished.map_err(|error| {
            if error.is::<std::io::Error>() {
                Outage::NoProgram
            } else {
                Outage::Offline(host.clone())
            }
        })?;
        let output = finished.stdout.replace("\r\n", "\n");
        let (head, answer) = output.split_once("\n\n").unwrap_or((&output, ""));
        let field = |name: &str| {
            let mut fields = head.lines().filter_map(|line| line.split_once(':'));
            Some(fields.find(|(field, _)| field.eq_ignore_ascii_case(name))?.1.trim())
        };
        let header = |name: &str| field(name)?.parse::<i64>().ok();
        let is_used_up = header("x-ratelimit-remaining") == Some(0);
        let is_limited =
            is_used_up || header("retry-after").is_some() || answer.contains("rate limit");
        match head
            .strip_prefix("HTTP/")
            .and_then(|line| line.split_whitespace().nth(1)?.parse().ok())
        {
            None if finished.status.code() == Some(EXIT_LOGGED_OUT) => {
                bail!(Outage::LoggedOut(host.clone()))
            }
            None => bail!(Outage::Offline(host.clone())),
            Some(401) => bail!(Outage::LoggedOut(host.clone())),
            Some(status @ (403 | 429)) if is_limited || status == 429 => {
                let reset = header("x-ratelimit-reset")
                    .filter(|_| is_used_up)
                    .map(|reset| reset - self.env.now);
                bail!(Outage::RateLimited(
                    self.env.now + header("retry-after").or(reset).unwrap_or(60).clamp(0, 3_600)
                ))
            }
            Some(status) => Ok(Answer {
                status,
                location: field("location").map(str::to_owned),
                body: answer.to_owned(),
            }),
        }
    }
}
