//! A GitHub for the real `gh` to talk to, on a Unix socket. It follows the REST documentation for Issues.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Request, Response, Server};

use crate::World;
use crate::simulated::merged;

pub const HOST: &str = "github.localhost";
const NAME: &str = "acme/kiln";
const ID: u64 = 7;
/// Of `acme/elsewhere`.
const OTHER_ID: u64 = 80;
const APP: &str = "builder[bot]";
const LONGEST_BODY: usize = 65_536;

pub struct GitHub {
    state: Arc<Mutex<State>>,
    server: Arc<Server>,
    folder: tempfile::TempDir,
}

#[derive(Default)]
pub struct State {
    /// Number 1 first.
    pub issues: Vec<Value>,
    /// Each with its `issue`.
    pub comments: Vec<Value>,
    /// As `METHOD path body`.
    pub requests: Vec<String>,
    pub faults: Vec<Fault>,
    /// Seconds that its clock is ahead.
    pub ahead: i64,
    /// What `acme/kiln` has been renamed to.
    pub renamed_to: Option<&'static str>,
    /// Whether another repository has taken the name.
    pub is_replaced: bool,
    /// Issue 1 is now the Issue of this number in `acme/elsewhere`.
    pub transferred_as: Option<u64>,
    /// `public` or `internal`. The repository is private unless this is set.
    pub visibility: Option<&'static str>,
    /// Whether the token is that of an App's installation, which is no user.
    pub is_app: bool,
    /// Whether the login lacks push access, without which GitHub does not say who is a collaborator.
    pub lacks_push_access: bool,
}

/// Meets the next request that starts with `request`.
#[derive(Default)]
pub struct Fault {
    pub request: &'static str,
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    /// The request takes effect, and only its answer is lost.
    pub is_after_effect: bool,
}

impl GitHub {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (server, state) = (
            Arc::new(Server::http_unix(&folder.path().join("socket")).unwrap()),
            Arc::<Mutex<State>>::default(),
        );
        let (listener, shared) = (server.clone(), state.clone());
        std::thread::spawn(move || {
            listener.incoming_requests().for_each(|request| shared.lock().unwrap().serve(request))
        });
        Self { state, server, folder }
    }

    /// Gives the project its origin there, and logs `gh` in as `dev`.
    pub fn connect(&self, world: World) -> World {
        self.connect_as(HOST, world)
    }

    /// The same under another name. `gh` sends every host's requests to the socket.
    pub fn connect_as(&self, host: &str, world: World) -> World {
        let settings =
            format!("http_unix_socket: {}\n", self.folder.path().join("socket").display());
        world.write(world.home.join(".config/gh/config.yml"), settings);
        world.write(
            world.home.join(".config/gh/hosts.yml"),
            format!("{host}:\n  user: dev\n  oauth_token: made-up\n"),
        );
        world.git(&["config", "remote.origin.url", &format!("https://{host}/acme/kiln.git")]);
        world
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn body(&self, number: usize) -> String {
        self.state().issues[number - 1]["body"].as_str().unwrap_or_default().to_owned()
    }

    pub fn comments(&self) -> Vec<String> {
        self.state()
            .comments
            .iter()
            .map(|comment| comment["body"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl State {
    /// `fields` replace those of an Issue that the login has just opened.
    pub fn open(&mut self, fields: Value) -> Value {
        let issue = json!({ "number": self.issues.len() + 1, "title": "", "state": "open" });
        let (login, association) = self.caller();
        self.issues.push(merged(merged(self.post(login, association, Value::Null), issue), fields));
        self.issues.last().unwrap().clone()
    }

    pub fn edit(&mut self, number: usize, fields: Value) -> Value {
        self.issues[number - 1] = merged(
            merged(self.issues[number - 1].clone(), fields),
            json!({ "updated_at": self.now() }),
        );
        self.issues[number - 1].clone()
    }

    pub fn comment(&mut self, number: usize, login: &str, association: &str, body: &str) -> Value {
        self.edit(number, json!({}));
        self.comments
            .push(merged(self.post(login, association, body.into()), json!({ "issue": number })));
        self.comments.last().unwrap().clone()
    }

    /// `place` counts from 0, over all Issues.
    pub fn edit_comment(&mut self, place: usize, body: &str) {
        let edit = json!({ "body": body, "updated_at": self.now() });
        self.comments[place] = merged(self.comments[place].clone(), edit);
    }

    fn caller(&self) -> (&'static str, &'static str) {
        if self.is_app { (APP, "NONE") } else { ("dev", "OWNER") }
    }

    fn post(&self, login: &str, association: &str, body: Value) -> Value {
        let id = 1_000 + self.issues.len() + self.comments.len();
        let now = self.now();
        let user = json!({ "login": login, "type": if login.ends_with("[bot]") { "Bot" } else { "User" } });
        json!({ "id": id, "body": body, "user": user, "author_association": association, "created_at": now, "updated_at": now })
    }

    fn now(&self) -> String {
        (chrono::Utc::now() + chrono::TimeDelta::seconds(self.ahead))
            .to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
    }

    fn serve(&mut self, mut request: Request) {
        let body = std::io::read_to_string(request.as_reader()).unwrap();
        let method = request.method().to_string();
        // An Enterprise server has the API below this path.
        let url = request.url().trim_start_matches("/api/v3").to_owned();
        if let Some(path) = self.redirect(&url) {
            // A client may repeat a request as a GET after 301, so a write gets 307.
            let status = if method == "GET" { 301 } else { 307 };
            let location = Header::from_bytes("Location", format!("http://api.{HOST}{path}"));
            let moved =
                Response::from_string(json!({ "message": "Moved Permanently" }).to_string());
            _ = request.respond(moved.with_status_code(status).with_header(location.unwrap()));
            return;
        }
        let url = self.within_repository(&url).unwrap_or(&url).to_owned();
        let line = format!("{method} {url} {body}");
        let fault = self
            .faults
            .iter()
            .position(|fault| line.starts_with(fault.request))
            .map(|place| self.faults.remove(place));
        self.requests.push(line);
        let takes_effect = fault.as_ref().is_none_or(|fault| fault.is_after_effect);
        let answer = takes_effect
            .then(|| self.answer(&method, &url, serde_json::from_str(&body).unwrap_or_default()));
        let (status, answer) = fault
            .as_ref()
            .map(|fault| (fault.status, json!({ "message": "Refused" })))
            .or(answer)
            .unwrap();
        let mut response =
            Response::from_string(if status == 204 { String::new() } else { answer.to_string() })
                .with_status_code(status);
        for (name, value) in fault
            .into_iter()
            .flat_map(|fault| fault.headers)
            .chain([("Content-Type", "application/json".into())])
        {
            response.add_header(Header::from_bytes(name, value).unwrap());
        }
        _ = request.respond(response);
    }

    fn name(&self) -> &'static str {
        self.renamed_to.unwrap_or(NAME)
    }

    /// What follows the repository's name or id.
    fn within_repository<'a>(&self, url: &'a str) -> Option<&'a str> {
        let roots = [format!("/repos/{}", self.name()), format!("/repositories/{ID}")];
        Some(roots.iter().find_map(|root| url.strip_prefix(root))?.trim_start_matches('/'))
    }

    fn redirect(&self, url: &str) -> Option<String> {
        let rest = url.strip_prefix(&format!("/repos/{NAME}"))?;
        match (self.transferred_as, rest.strip_prefix("/issues/1")) {
            (Some(number), Some(end)) => {
                Some(format!("/repositories/{OTHER_ID}/issues/{number}{end}"))
            }
            _ => self.renamed_to.map(|_| format!("/repositories/{ID}{rest}")),
        }
    }

    fn as_served(&self, number: usize, repository: &str) -> Value {
        let url = format!("http://api.{HOST}/repos/{repository}");
        merged(self.issues[number - 1].clone(), json!({ "repository_url": url }))
    }

    fn answer(&mut self, method: &str, url: &str, fields: Value) -> (u16, Value) {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let parameter = |name: &str| {
            query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
        };
        let count = |name: &str, default: usize| {
            parameter(name).map_or(default, |value| value.parse().unwrap())
        };
        let size = count("per_page", 30).min(100);
        let page = |items: Vec<&Value>| {
            items.into_iter().skip((count("page", 1) - 1) * size).take(size).cloned().collect()
        };
        let parts: Vec<&str> = path.trim_start_matches('/').split('/').collect();
        let number = parts
            .get(1)
            .and_then(|number| number.parse().ok())
            .filter(|number| (1..=self.issues.len()).contains(number));
        match (method, &parts[..], number) {
            _ if fields["body"]
                .as_str()
                .is_some_and(|body| body.chars().count() > LONGEST_BODY) =>
            {
                (422, json!({ "message": "Validation Failed" }))
            }
            ("GET", [""], _) => {
                let visibility = self.visibility.unwrap_or("private");
                let id = ID + u64::from(self.is_replaced);
                (
                    200,
                    json!({ "id": id, "full_name": self.name(), "private": visibility != "public", "visibility": visibility }),
                )
            }
            ("GET", ["repositories", _, "issues", _], _) => {
                let number = json!({ "number": self.transferred_as });
                (200, merged(self.as_served(1, "acme/elsewhere"), number))
            }
            ("POST", ["issues", _, "comments"], Some(number))
                if self.issues[number - 1]["locked"] == true =>
            {
                (403, json!({ "message": "Unable to create comment because issue is locked." }))
            }
            ("GET", ["user"], _) if self.is_app => {
                (403, json!({ "message": "Resource not accessible by integration" }))
            }
            ("GET", ["collaborators", ..], _) if self.lacks_push_access => (
                403,
                json!({ "message": "Must have push access to view repository collaborators." }),
            ),
            ("GET", ["collaborators", login, "permission"], _) => {
                (200, json!({ "permission": if *login == "teammate" { "write" } else { "read" } }))
            }
            ("GET", ["user"], _) => (200, json!({ "login": "dev" })),
            ("GET", ["collaborators", "teammate"], _) => (204, Value::Null),
            ("GET", ["issues"], _) => {
                let fits = |issue: &&Value| {
                    issue["state"] == parameter("state").unwrap_or("open")
                        && parameter("creator").is_none_or(|login| issue["user"]["login"] == login)
                };
                (200, page(self.issues.iter().rev().filter(fits).collect()))
            }
            ("POST", ["issues"], _) => (201, self.open(fields)),
            ("GET", ["issues", _], Some(number)) => (200, self.as_served(number, self.name())),
            ("PATCH", ["issues", _], Some(number)) => (200, self.edit(number, fields)),
            ("GET", ["issues", _, "comments"], Some(number)) => (
                200,
                page(self.comments.iter().filter(|comment| comment["issue"] == number).collect()),
            ),
            ("POST", ["issues", _, "comments"], Some(number)) => {
                let (login, association) = self.caller();
                (201, self.comment(number, login, association, fields["body"].as_str().unwrap()))
            }
            _ => (404, json!({ "message": "Not Found" })),
        }
    }
}
