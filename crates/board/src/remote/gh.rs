//! [`Client`] calls GitHub's REST API for Issues, through the user's own `gh` and login.

use std::collections::HashMap;
use std::fmt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use handoff_base::text::time;
use handoff_base::{Environment, Timestamp, process, text, tr_error};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Repository;
use super::consent::owner;

const TIMEOUT: Duration = Duration::from_secs(20);
const PAGE: usize = 100;
const MAX_PAGES: usize = 50;
const EXIT_LOGGED_OUT: i32 = 4;
/// Many errors end with this way out.
pub const NEW_ISSUE: &str = "`handoff task checkpoint --issue new` makes another";
pub const NEW_ISSUE_IN_CHINESE: &str = "可用 `handoff task checkpoint --issue new` 另建一个";

/// Says what GitHub knows a repository as today. Its id outlasts a rename.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RepositoryInfo {
    pub id: u64,
    /// The name has the form `owner/name`.
    pub full_name: String,
    /// Earlier releases stored neither this nor `visibility`.
    private: Option<bool>,
    visibility: Option<String>,
}

/// Says who can read a repository, from the fewest to the most.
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

/// A post is an Issue's own text, or a comment.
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

/// An outage is a failure that every other call would meet too.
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

struct Response {
    status: u16,
    location: Option<String>,
    body: String,
}

pub struct Client<'a> {
    env: &'a Environment,
    pub repository: Repository,
    /// The outer option is set once GitHub has been asked.
    login: Option<Option<String>>,
    pub(super) collaborators: HashMap<String, Option<bool>>,
    pub cached_info: Option<RepositoryInfo>,
    /// This is true if the Issue that was read last is locked.
    is_locked: bool,
}

impl fmt::Display for Locked {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = tr_error!(
            "its Issue is locked against your login; have it unlocked, or {NEW_ISSUE}",
            "它的 Issue 已锁定，你的账号无法写入；请让人解锁，也{NEW_ISSUE_IN_CHINESE}"
        );
        write!(out, "{text}")
    }
}

impl std::error::Error for Locked {}

impl fmt::Display for Outage {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::NoProgram => tr_error!(
                "gh cannot be started; install it from https://cli.github.com",
                "无法启动 gh；请从 https://cli.github.com 安装"
            ),
            Self::LoggedOut(host) => tr_error!(
                "gh is not logged in to {host}; run `gh auth login`",
                "gh 尚未登录 {host}；请运行 `gh auth login`"
            ),
            Self::Offline(host) => tr_error!(
                "{host} cannot be reached; check the network",
                "无法连接 {host}；请检查网络"
            ),
            Self::RateLimited(until) => {
                let until = time::absolute(*until);
                tr_error!(
                    "GitHub's rate limit is reached; it lasts until {until}",
                    "已达到 GitHub 的请求上限，要到 {until} 才解除"
                )
            }
        };
        write!(out, "{text}")
    }
}

impl std::error::Error for Outage {}

impl RepositoryInfo {
    /// Returns the smallest audience if it is not known.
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

    /// Returns the text with plain line ends, since the web page saves CRLF.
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
            cached_info: None,
            is_locked: false,
        }
    }

    /// Returns `None` if the login may not see the repository.
    pub fn info(&mut self) -> Result<Option<RepositoryInfo>> {
        if self.cached_info.is_none() {
            let (status, answer) =
                self.send("GET", &format!("repos/{}", self.repository.name), None)?;
            if status != 404 {
                self.cached_info = Some(self.decode(status, &answer)?);
            }
        }
        Ok(self.cached_info.clone())
    }

    pub fn issue(&mut self, number: u64) -> Result<Issue> {
        self.is_locked = false;
        let (status, answer) = self.send("GET", &self.path(&format!("issues/{number}")), None)?;
        let repository = self.repository.clone();
        match status {
            404 => bail!(tr_error!(
                "{repository} has no Issue #{number}, or your login may not see it, as after a transfer to a private repository; {NEW_ISSUE}",
                "{repository} 没有 Issue #{number}，或你的账号无权查看（比如它被转到了私有仓库）；{NEW_ISSUE_IN_CHINESE}"
            )),
            301 => bail!(tr_error!(
                "Issue #{number} was transferred to another repository, which its page on GitHub shows; {NEW_ISSUE}",
                "Issue #{number} 已转到别的仓库，去向见它的 GitHub 页面；{NEW_ISSUE_IN_CHINESE}"
            )),
            410 => bail!(tr_error!(
                "Issue #{number} was deleted, or {repository} has Issues turned off; {NEW_ISSUE}",
                "Issue #{number} 已被删除，或 {repository} 关闭了 Issue 功能；{NEW_ISSUE_IN_CHINESE}"
            )),
            _ => {}
        }
        let issue: Issue = self.decode(status, &answer)?;
        if let Some(there) = self.transferred_to(&issue, number)? {
            let new = issue.number;
            let host = &repository.host;
            bail!(tr_error!(
                "Issue #{number} was transferred to {there}#{new}; {NEW_ISSUE} here, and with GH_REPO={host}/{there}, `--issue {new}` follows it",
                "Issue #{number} 已转到 {there}#{new}；{NEW_ISSUE_IN_CHINESE}，或设置 GH_REPO={host}/{there} 后用 `--issue {new}` 跟过去"
            ));
        }
        self.is_locked = issue.locked;
        ensure!(
            issue.pull_request.is_none(),
            tr_error!(
                "#{number} is a pull request, not an Issue; {NEW_ISSUE}",
                "#{number} 是拉取请求，不是 Issue；{NEW_ISSUE_IN_CHINESE}"
            )
        );
        self.ensure_trusted(&issue)?;
        Ok(issue)
    }

    /// `gh` follows a redirect on reading, so only the answer shows that it is from another
    /// repository.
    fn transferred_to(&mut self, issue: &Issue, asked_for: u64) -> Result<Option<String>> {
        let url = issue.repository_url.as_deref().unwrap_or_default();
        let there = url.split_once("/repos/").map_or(&*self.repository.name, |(_, name)| name);
        let there = text::clip(there, 140);
        let is_elsewhere = !there.eq_ignore_ascii_case(&self.repository.name)
            && self.info()?.is_some_and(|own| !own.full_name.eq_ignore_ascii_case(&there));
        Ok((is_elsewhere || issue.number != asked_for).then_some(there))
    }

    /// Returns the user's latest hundred open Issues. For an App, it returns those that Apps
    /// opened.
    pub fn own_issues(&mut self) -> Result<Vec<Issue>> {
        let login = self.login()?;
        let creator = login.as_ref().map(|login| format!("&creator={login}")).unwrap_or_default();
        let query = format!("issues?state=open{creator}&sort=updated&per_page={PAGE}");
        let mut issues: Vec<Issue> = self.call("GET", &query, None)?;
        issues.retain(|issue| {
            issue.pull_request.is_none() && (login.is_some() || issue.post.is_by_app())
        });
        Ok(issues)
    }

    /// Returns the Issue's comments, the oldest first.
    pub(super) fn comments(&self, number: u64) -> Result<Vec<Post>> {
        let mut all = Vec::new();
        for page in 1..=MAX_PAGES {
            let query = format!("issues/{number}/comments?per_page={PAGE}&page={page}");
            let posts: Vec<Post> = self.call("GET", &query, None)?;
            let is_last = posts.len() < PAGE;
            all.extend(posts);
            if is_last {
                return Ok(all);
            }
        }
        bail!(tr_error!(
            "Issue #{number} has over {} comments; {NEW_ISSUE}",
            "Issue #{number} 的评论超过 {} 条；{NEW_ISSUE_IN_CHINESE}",
            PAGE * MAX_PAGES
        ))
    }

    pub fn create(&mut self, title: &str, body: &str) -> Result<Issue> {
        self.is_locked = false;
        self.call("POST", "issues", Some(json!({ "title": title, "body": body })))
    }

    pub fn update(&self, number: u64, fields: Value) -> Result<Issue> {
        self.call("PATCH", &format!("issues/{number}"), Some(fields))
    }

    pub fn comment(&self, number: u64, body: &str) -> Result<Post> {
        self.call("POST", &format!("issues/{number}/comments"), Some(json!({ "body": body })))
    }

    /// Returns `None` with an App's token, which is no user's.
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

    /// Sends a request for `path` within the repository, and decodes the answer.
    fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: Option<Value>,
    ) -> Result<T> {
        let (status, answer) = self.send(method, &self.path(path), body)?;
        self.decode(status, &answer)
    }

    pub(super) fn decode<T: DeserializeOwned>(&self, status: u16, answer: &str) -> Result<T> {
        let repository = &self.repository;
        if !(200..300).contains(&status) {
            let error: Value = serde_json::from_str(answer).unwrap_or_default();
            let message = text::clip(error["message"].as_str().unwrap_or_default(), 200);
            let step = match status {
                300..400 => {
                    tr_error!(
                        "it or the Issue has moved; correct the remote with `git remote set-url`, or `handoff task checkpoint --issue new` makes another Issue",
                        "仓库或 Issue 已转移；请用 `git remote set-url` 改正远程地址，或用 `handoff task checkpoint --issue new` 另建一个 Issue"
                    )
                }
                403 if message.contains("archived") => {
                    tr_error!(
                        "unarchive it, or set GH_REPO to another repository",
                        "请取消归档，或把 GH_REPO 设为别的仓库"
                    )
                }
                403 if message.contains("by integration") => {
                    tr_error!(
                        "give the App or the workflow permission to write Issues",
                        "请给该 App 或工作流写入 Issue 的权限"
                    )
                }
                403 if self.is_locked || message.contains("is locked") => bail!(Locked),
                410 => tr_error!(
                    "turn its Issues on, or set GH_REPO to another repository",
                    "请开启它的 Issue 功能，或把 GH_REPO 设为别的仓库"
                ),
                500.. => tr_error!("try again later", "请稍后重试"),
                _ => tr_error!(
                    "check that your login may write Issues there, with `gh auth status`",
                    "请用 `gh auth status` 检查你的账号能否在那里写 Issue"
                ),
            };
            bail!(tr_error!(
                "{repository} answered {status} ({message}); {step}",
                "{repository} 返回了 {status}（{message}）；{step}"
            ));
        }
        serde_json::from_str(answer).with_context(|| {
            tr_error!(
                "the answer from {repository} is not understood",
                "无法理解 {repository} 的响应"
            )
        })
    }

    /// `gh` cannot send its input twice, so the redirect of a write to a renamed repository is left
    /// to us.
    pub(super) fn send(
        &self,
        method: &str,
        path: &str,
        body: Option<Value>,
    ) -> Result<(u16, String)> {
        let mut answer = self.send_once(method, path, body.as_ref())?;
        if matches!(answer.status, 307 | 308)
            && let Some(location) = &answer.location
            && let Some(moved) = self.in_same_repository(location, path)
        {
            answer = self.send_once(method, &moved, body.as_ref())?;
        }
        Ok((answer.status, answer.body))
    }

    /// Returns the path of `location`, if it is `path` under another name of this repository. The
    /// host stays ours.
    fn in_same_repository(&self, location: &str, path: &str) -> Option<String> {
        let rest = path.strip_prefix(&self.path(""))?;
        let base = location.strip_suffix(rest)?.strip_suffix('/')?;
        let known = self.cached_info.as_ref();
        if let Some((_, id)) = base.rsplit_once("/repositories/") {
            let id: u64 = id.parse().ok()?;
            let is_same = known.is_none_or(|own| own.id == id);
            return is_same.then(|| format!("repositories/{id}/{rest}"));
        }
        let (_, name) = base.split_once("/repos/")?;
        let is_same = match known {
            Some(own) => own.full_name.eq_ignore_ascii_case(name),
            None => owner(name).eq_ignore_ascii_case(owner(&self.repository.name)),
        };
        is_same.then(|| format!("repos/{name}/{rest}"))
    }

    fn send_once(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Response> {
        let host = &self.repository.host;
        let mut gh = Command::new("gh");
        gh.args(["api", "--include", "--hostname", host, "--method", method, path]);
        if body.is_some() {
            gh.args(["--input", "-"]);
        }
        gh.env("NO_COLOR", "1")
            .env("GH_NO_UPDATE_NOTIFIER", "1")
            .env_remove("CLICOLOR_FORCE")
            .env_remove("GH_FORCE_TTY");
        let input = body.map(Value::to_string).unwrap_or_default();
        let finished = process::run(&mut gh, input.as_bytes(), TIMEOUT).map_err(|error| {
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
        let status = head.strip_prefix("HTTP/").and_then(|line| line.split_whitespace().nth(1));
        match status.and_then(|status| status.parse().ok()) {
            None if finished.status.code() == Some(EXIT_LOGGED_OUT) => {
                bail!(Outage::LoggedOut(host.clone()))
            }
            None => bail!(Outage::Offline(host.clone())),
            Some(401) => bail!(Outage::LoggedOut(host.clone())),
            Some(status @ (403 | 429)) if is_limited || status == 429 => {
                let reset = if is_used_up { header("x-ratelimit-reset") } else { None };
                let wait = header("retry-after").or(reset.map(|reset| reset - self.env.now));
                bail!(Outage::RateLimited(self.env.now + wait.unwrap_or(60).clamp(0, 3_600)))
            }
            Some(status) => Ok(Response {
                status,
                location: field("location").map(str::to_owned),
                body: answer.to_owned(),
            }),
        }
    }
}
