//! A throw-away home with one project in it.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use tempfile::TempDir;

use crate::{plugin, wait_until};

const NO_IMPORT: &str = "AUTO_HANDOFF_NO_IMPORT";

pub struct World {
    pub root: PathBuf,
    pub home: PathBuf,
    /// Claude Code's folder, which is not at its default place.
    pub config: PathBuf,
    pub project: PathBuf,
    pub variables: BTreeMap<String, String>,
    _folder: TempDir,
}

/// What a finished process did.
#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl World {
    #[expect(clippy::new_without_default, reason = "it creates folders")]
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let (home, project, scratch) = (root.join("my 家"), root.join("my 项目"), root.join("tmp"));
        let config = home.join("claude 配置");
        for folder in [&config, &project, &scratch, &root.join("bin")] {
            fs::create_dir_all(folder).unwrap();
        }
        fs::write(
            home.join(".gitconfig"),
            "[user]\nname = dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n",
        )
        .unwrap();
        let path = format!(
            "{}/bin:{}/.local/bin:{}",
            root.display(),
            home.display(),
            plugin::system_programs().display()
        );
        let fixed = [
            ("PATH", &*path),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
            ("SHELL", "/bin/bash"),
            ("TERM", "xterm-256color"),
            // It would race with every test that files a transcript and then starts a session.
            (NO_IMPORT, "1"),
        ];
        let folders = [
            ("HOME", &home),
            ("CLAUDE_CONFIG_DIR", &config),
            ("TMPDIR", &scratch),
            ("CLAUDE_CODE_TMPDIR", &scratch),
        ];
        let variables = (fixed
            .into_iter()
            .chain(folders.map(|(name, folder)| (name, folder.to_str().unwrap()))))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();
        Self { root, home, config, project, variables, _folder: folder }
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Lets the first start import past sessions, as it does for users.
    pub fn with_first_import(mut self) -> Self {
        self.variables.remove(NO_IMPORT);
        self
    }

    pub fn wait_for_import(&self) {
        let state = self.data().join("first-start.json");
        wait_until("the first import has ended", || self.read(&state).contains("\"ended\""));
    }

    /// Makes the project a repository with one commit.
    pub fn in_git(self) -> Self {
        self.git(&["init"]);
        self.git(&["commit", "--allow-empty", "-m", "Begin"]);
        self
    }

    /// Chooses to keep the layers in the project.
    pub fn with_layers_in_project(self) -> Self {
        self.handoff(&["config", "layers", "project"]).ok();
        self
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.variables).current_dir(if self.project.is_dir() {
            &self.project
        } else {
            &self.root
        });
        command
    }

    pub fn handoff(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(plugin::staged().join("bin/handoff")).args(arguments))
    }

    pub fn git(&self, arguments: &[&str]) -> String {
        Ran::of(self.command("git").args(arguments)).ok()
    }

    pub fn data(&self) -> PathBuf {
        self.config.join("auto-handoff")
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// Puts a shell script on this world's PATH.
    #[cfg(unix)]
    pub fn add_script(&self, name: &str, commands: &str) {
        use std::os::unix::fs::PermissionsExt;
        let script =
            self.write(self.root.join("bin").join(name), format!("#!/bin/sh\n{commands}\n"));
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Empty if there is no such file. A relative path is in the project.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        String::from_utf8_lossy(&fs::read(self.project.join(path)).unwrap_or_default()).into_owned()
    }

    pub fn session_folder(&self, session: &str) -> PathBuf {
        self.data().join("sessions").join(session)
    }

    /// Layer 1, 2 or 3 of a session, where its state says that it is.
    pub fn layer(&self, number: u8, session: &str) -> PathBuf {
        let own = self.session_folder(session);
        let state: serde_json::Value =
            serde_json::from_str(&self.read(own.join("state.json"))).unwrap_or_default();
        let layers = &state["data"]["layers"];
        let id = layers["id"].as_str().unwrap_or(&session[..8]);
        layers["folder"].as_str().map_or(own, PathBuf::from).join(match number {
            1 => format!("auto-handoff-memory-{id}.md"),
            2 => format!("auto-handoff-memory-{id}-full.md"),
            _ => format!("auto-handoff-obs-{id}.jsonl"),
        })
    }

    pub fn our_files(&self) -> Vec<PathBuf> {
        [self.data(), self.project.join(".claude")]
            .iter()
            .flat_map(|folder| files_below(folder))
            .collect()
    }

    /// Everything that we have written, run together.
    pub fn stored(&self) -> String {
        self.our_files().iter().map(|file| self.read(file)).collect()
    }

    pub fn hook_errors(&self) -> String {
        self.read(self.data().join("errors.log"))
    }

    /// `text` without what differs from run to run.
    pub fn steady(&self, text: &str) -> String {
        text.replace(self.config.to_str().unwrap(), "{config}")
            .replace(self.project.to_str().unwrap(), "{project}")
            .replace(self.home.to_str().unwrap(), "{home}")
    }
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, b"")
    }

    pub fn with_input(command: &mut Command, input: &[u8]) -> Self {
        let spawned =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
        let mut child = spawned
            .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));
        _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap().into()
    }

    /// The output of a process that had to succeed.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Both outputs of one that had to fail.
    #[track_caller]
    pub fn failed(self) -> String {
        assert_eq!(self.code, Some(1), "{}{}", self.stdout, self.stderr);
        self.stdout + &self.stderr
    }

    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        serde_json::from_str(&self.ok()).unwrap()
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: output.status.code(), stdout, stderr }
    }
}
