//! This module finds Gemini CLI's sessions, and the project that each is of.
//!
//! They are in `tmp/NAME/chats/`. NAME is a short name that is registered for the project, or in
//! older releases the hash of its path.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use handoff_base::project::spelling;
use handoff_base::store::json;
use handoff_base::{Environment, store};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::chat::Chat;
use super::tool;
use crate::blocks::files::{list_folder, read_tail};
use crate::calls::values::{items, string};
use crate::whole_session;

/// The older form states its kind after its messages.
const CLOSING_BYTES: u64 = 2 << 10;
const WORKSPACE_HEADING: &str = "**Workspace Directories:**";
/// At most this many of the folders that a session names are compared with its project's hash.
const MAX_CANDIDATES: usize = 200;

/// This caches the projects that were found, by a session's folder and the hash that it states.
/// Finding one can mean reading a whole session, and a folder may have hundreds.
static PROJECTS: Mutex<BTreeMap<PathBuf, PathBuf>> = Mutex::new(BTreeMap::new());

pub fn folder(env: &Environment) -> PathBuf {
    home(env).join(".gemini").join("tmp")
}

/// Under macOS's sandbox, Gemini CLI 0.72 keeps its sessions here, with a registry of their own.
fn sandbox_folder(env: &Environment) -> PathBuf {
    home(env).join(".cache").join(".gemini").join("tmp")
}

fn home(env: &Environment) -> &Path {
    env.var("GEMINI_CLI_HOME").map_or(&env.home, Path::new)
}

/// A session is known by its header, or by its place if it has a header that we do not know.
pub fn is_session(path: &Path) -> bool {
    let header = whole_session::opening_fields(path);
    let has = |name: &str| header.get(name).is_some();
    has("projectHash")
        || (has("lastUpdated") && (has("sessionId") || has("messages")))
        || (has_sessions_name(path)
            && path.parent().is_some_and(|folder| folder.ends_with("chats")))
}

fn has_sessions_name(path: &Path) -> bool {
    path.file_name().and_then(OsStr::to_str).is_some_and(|name| name.starts_with("session-"))
        && path.extension().is_some_and(|ending| ending == "json" || ending == "jsonl")
}

pub fn transcripts(env: &Environment, project: Option<&Path>) -> Vec<PathBuf> {
    let forms = project.map(spelling::normal_forms).unwrap_or_default();
    let hashes = Vec::from_iter(forms.iter().map(|form| hash_of(&form.to_string_lossy())));
    let is_wanted = |folder: &PathBuf| {
        let is_below = |project| {
            project_of_folder(folder).is_some_and(|own| spelling::is_within(&own, project))
        };
        project.is_none_or(is_below) || hashes.iter().any(|hash| folder.ends_with(hash))
    };
    let places = [folder(env), sandbox_folder(env)];
    let folders = places.iter().flat_map(|place| list_folder(place)).filter(is_wanted);
    let mut files: Vec<_> = folders.flat_map(|folder| list_folder(&folder.join("chats"))).collect();
    files.retain(|file| has_sessions_name(file));
    // A session is copied when its folder is renamed or its form is changed, and a resume leaves
    // a stub of it. The one that went on is in the newer form, and the longest.
    files.sort_by_cached_key(|file| {
        Reverse((file.extension().is_some_and(|ending| ending == "jsonl"), store::size(file)))
    });
    let mut sessions = HashSet::new();
    files.retain(|file| {
        let header = whole_session::opening_fields(file);
        let is_first = header["sessionId"].as_str().is_none_or(|id| sessions.insert(id.to_owned()));
        is_first && !is_of_subagent(file, &header)
    });
    files
}

/// Returns the hash by which Gemini CLI names a project.
pub fn hash_of(project: &str) -> String {
    Sha256::digest(project).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn is_of_subagent(path: &Path, header: &Value) -> bool {
    let says_so = |bytes: Vec<u8>| memchr::memmem::find(&bytes, b"\n  \"kind\": \"subagent\"");
    header["kind"] == "subagent"
        || (header["kind"].is_null() && read_tail(path, CLOSING_BYTES).and_then(says_so).is_some())
}

/// `chat` is the session, if that has been read already.
pub fn project_of(transcript: &Path, chat: Option<&Chat>) -> Option<PathBuf> {
    let header = whole_session::opening_fields(transcript);
    let key = header["projectHash"].as_str().map(|hash| transcript.with_file_name(hash));
    let projects = || PROJECTS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = key.as_ref().and_then(|key| projects().get(key).cloned()) {
        return Some(known);
    }
    let project = registered_project(transcript).or_else(|| match chat {
        Some(chat) => shown_project(chat),
        None => shown_project(&Chat::read(transcript).ok()?),
    })?;
    projects().extend(key.map(|key| (key, project.clone())));
    Some(project)
}

/// Returns the project of a session that is still in Gemini CLI's folder.
fn registered_project(transcript: &Path) -> Option<PathBuf> {
    let transcript = std::path::absolute(transcript).ok()?;
    let chats = transcript.ancestors().take(3).find(|folder| folder.ends_with("chats"))?;
    project_of_folder(chats.parent()?)
}

/// On Windows, Gemini CLI 0.72 registers a project in lower case. A session has the hash of the
/// path as it was, which tells that from a folder that was really named so and is gone.
fn project_of_folder(folder: &Path) -> Option<PathBuf> {
    let registered = registered_path(folder)?;
    let text = registered.to_string_lossy();
    if text != text.to_lowercase() {
        return Some(registered);
    }
    let on_disk = spelling::real_ignoring_case(&registered);
    let has_own_hash =
        |file: PathBuf| whole_session::opening_fields(&file)["projectHash"] == hash_of(&text);
    if on_disk == registered || list_folder(&folder.join("chats")).any(has_own_hash) {
        return Some(registered);
    }
    Some(on_disk)
}

fn registered_path(folder: &Path) -> Option<PathBuf> {
    if let Ok(Some(root)) = store::read_text_lossy(&folder.join(".project_root")) {
        return Some(root.trim().into());
    }
    let name = folder.file_name()?.to_str()?;
    let registry = store::read(&folder.parent()?.with_file_name("projects.json")).ok()??;
    let registry: Value = json::decode(&registry).ok()?;
    let mut projects = registry["projects"].as_object()?.iter();
    let is_hash = name.len() == 64;
    let found = projects.find(|(path, own)| *own == name || (is_hash && hash_of(path) == name));
    found.map(|(path, _)| path.into())
}

/// Returns the project as the session itself shows it: the folder that has its hash, or else the
/// one that its first message or a relative path gives.
fn shown_project(chat: &Chat) -> Option<PathBuf> {
    let here = spelling::normal_forms(&std::env::current_dir().unwrap_or_default());
    let calls = || chat.messages.iter().flat_map(|message| items(&message.json["toolCalls"]));
    let paths = calls().flat_map(|call| [tool::path_of(call), tool::reported_path(call)]).flatten();
    let stated = workspace(chat).or_else(|| calls().find_map(base_of_relative_path));
    let named = stated.into_iter().chain(here.iter().filter_map(|form| form.to_str())).chain(paths);
    let mut tried = BTreeSet::new();
    let candidates = named.flat_map(with_folders_above).filter(|folder| tried.insert(*folder));
    let hashed = candidates
        .take(MAX_CANDIDATES)
        .find(|folder| chat.header["projectHash"] == hash_of(folder));
    hashed.or(stated).map(PathBuf::from)
}

/// The path may be of another system, so both kinds of slash count.
fn with_folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| Some(path.rsplit_once(['/', '\\'])?.0))
}

fn workspace(chat: &Chat) -> Option<&str> {
    let context = string(&chat.messages.first()?.json["content"][0]["text"]);
    let (_, list) = context.strip_prefix("<session_context>")?.split_once(WORKSPACE_HEADING)?;
    list.trim_start().lines().next()?.strip_prefix("- ")
}

fn base_of_relative_path(call: &Value) -> Option<&str> {
    let absolute = tool::reported_path(call)?;
    let relative = tool::path_of(call)?;
    let (base, end) = absolute.split_at_checked(absolute.len().checked_sub(relative.len())?)?;
    let is_same = end.replace('\\', "/") == relative.replace('\\', "/");
    if is_same { base.strip_suffix(['/', '\\']) } else { None }
}
