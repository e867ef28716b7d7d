//! The real Claude Code, headless or in tmux, with loopback as its only network. Linux only.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Once;
use std::sync::mpsc::{self, Receiver};

use serde_json::{Value, json};

use crate::api::{Api, Reply, Request};
use crate::plugin::{self, FIRST_HOST_WITH_MODS, OLDEST_HOST, PINNED_HOST};
use crate::tmux::Tmux;
use crate::{PATIENCE, Ran, World, files_below, wait_until};

const MARK: &str = "HANDOFF_TEST_ISOLATED";
const PROMPT_SIGN: char = '❯';
const API_KEY: &str = "sk-ant-made-up-key-for-the-scripted-api";

pub fn is_isolated() -> bool {
    std::env::var_os(MARK).is_some()
}

/// Runs the calling test again in network and mount namespaces of its own, where `body` is its body.
pub fn isolated(body: impl FnOnce()) {
    let name = std::any::type_name_of_val(&body);
    let test = name.split_once("::").unwrap().1.trim_end_matches("::{{closure}}");
    if let Some(printed) = again_in_isolation(&["--include-ignored", "--exact", test], body) {
        assert!(printed.contains("1 passed"), "{test} did not run");
    }
}

/// Runs this program again with `arguments`, and returns what it printed. In that run, it calls `body`.
pub fn again_in_isolation(arguments: &[&str], body: impl FnOnce()) -> Option<String> {
    if is_isolated() {
        let interfaces = std::fs::read_to_string("/proc/net/dev").unwrap();
        assert_eq!(
            interfaces.matches(':').count(),
            1,
            "loopback is not the only network:\n{interfaces}"
        );
        Ran::of(World::new().command("ip").args(["link", "set", "lo", "up"])).ok();
        body();
        return None;
    }
    // These need the network that is about to go.
    plugin::staged();
    plugin::claude(PINNED_HOST);
    plugin::claude(FIRST_HOST_WITH_MODS);
    plugin::claude(OLDEST_HOST);
    let mut again = Command::new("unshare");
    again.arg("-rnm").arg(std::env::current_exe().unwrap()).args(arguments).env(MARK, "1");
    Some(Ran::of(&mut again).ok())
}

impl World {
    /// Puts this release of Claude Code on PATH, past its first-run questions.
    pub fn with_host(self, version: &str) -> Self {
        assert!(is_isolated(), "run the test inside `isolated`");
        #[cfg(unix)]
        std::os::unix::fs::symlink(plugin::claude(version), self.root.join("bin/claude")).unwrap();
        let state = json!({
            "hasCompletedOnboarding": true, "theme": "dark",
            "customApiKeyResponses": { "approved": [&API_KEY[API_KEY.len() - 20..]], "rejected": [] },
            "projects": { self.project.to_str().unwrap(): { "hasTrustDialogAccepted": true } },
        });
        self.write(self.config.join(".claude.json"), state.to_string());
        self.with("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")
    }

    /// Returns a copy of the plugin, in which a test may change a file.
    pub fn copy_of_plugin(&self) -> PathBuf {
        let copy = self.root.join("plugin");
        std::fs::create_dir(&copy).unwrap();
        let parts = [".claude-plugin", "bin", "commands", "hooks", "skills"];
        let parts = parts.map(|it| plugin::staged().join(it));
        Ran::of(self.command("cp").arg("-R").args(parts).arg(&copy)).ok();
        copy
    }

    /// Turns mods off as an organisation does, for every later session of this test.
    pub fn without_mods(self) -> Self {
        let guard = json!({ "options": { "allowManagedModsOnly": true } });
        let settings = json!({ "pluginConfigs": { "cc-plugin-sec-default@builtin": guard } });
        self.write_managed("managed-settings.json", &settings.to_string());
        self
    }

    /// Writes one of an organisation's settings files, which only this test's namespace sees.
    pub fn write_managed(&self, name: &str, content: &str) {
        static MOUNTED: Once = Once::new();
        assert!(is_isolated(), "run the test inside `isolated`");
        MOUNTED.call_once(|| {
            let kept = ["/etc/passwd", "/etc/group", "/etc/hosts"].map(|it| (it, self.read(it)));
            Ran::of(self.command("mount").args(["-t", "tmpfs", "none", "/etc"])).ok();
            kept.into_iter().for_each(|(path, content)| _ = self.write(path, content));
        });
        self.write(Path::new("/etc/claude-code").join(name), content);
    }

    /// Claude Code writes its transcript a little after it has ended a turn.
    pub fn wait_for_transcript(&self, text: &str) {
        wait_until(&format!("the transcript has {text}"), || {
            let transcripts = files_below(&self.config.join("projects"));
            transcripts.iter().any(|transcript| self.read(transcript).contains(text))
        });
    }

    pub fn claude(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command(self.root.join("bin/claude")).args(arguments))
    }
}

/// One headless process of Claude Code, with an API of its own.
pub struct Headless {
    pub api: Api,
    /// `/clear` changes it.
    pub session: String,
    /// Everything that it has printed.
    pub events: Vec<Value>,
    process: Child,
    output: Receiver<Value>,
}

impl Headless {
    /// With the staged plugin, and leave to use the tools that tests script.
    pub fn start(world: &World, flags: &[&str]) -> Self {
        let ours = [
            "--plugin-dir",
            plugin::staged().to_str().unwrap(),
            "--allowedTools=Bash,Write,Edit,Agent",
            // 2.1.287 would start in auto mode, where a model of its own judges each command.
            "--permission-mode=default",
        ];
        Self::bare(world, &[&ours, flags].concat())
    }

    /// With nothing but what the world's settings hold.
    pub fn bare(world: &World, flags: &[&str]) -> Self {
        Self::with_path(world, &world.variables["PATH"], flags)
    }

    /// Does the same as `bare`, with another PATH than the world's.
    pub fn with_path(world: &World, path: &str, flags: &[&str]) -> Self {
        let api = Api::start();
        let mut command = world.command(world.root.join("bin/claude"));
        command.env("PATH", path).env("ANTHROPIC_BASE_URL", api.url()).args(flags);
        if !world.variables.contains_key("CLAUDE_CODE_OAUTH_TOKEN") {
            command.env("ANTHROPIC_API_KEY", API_KEY);
        }
        command.args([
            "-p",
            "--verbose",
            "--input-format=stream-json",
            "--output-format=stream-json",
        ]);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (lines, (sender, output)) =
            (BufReader::new(process.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Self { api, session: String::new(), events: Vec::new(), process, output }
    }

    /// Sends a prompt, has the model give `replies`, and returns the requests of that turn.
    pub fn turn(&mut self, prompt: &str, replies: impl IntoIterator<Item = Reply>) -> Vec<Request> {
        let first = self.api.script().requests.len();
        self.api.script().main.extend(replies);
        self.send(prompt);
        loop {
            let event = self.output.recv_timeout(PATIENCE).expect("Claude Code gave no result");
            self.session = event["session_id"].as_str().unwrap_or(&self.session).to_owned();
            self.events.push(event);
            if self.events.last().unwrap()["type"] == "result" {
                return self.api.script().requests[first..].to_vec();
            }
        }
    }

    /// Sends a prompt, and does not wait for its turn.
    pub fn send(&mut self, prompt: &str) {
        let message = json!({ "type": "user", "message": { "role": "user", "content": prompt } });
        writeln!(self.process.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    /// The request that the model gets for `prompt`.
    pub fn ask(&mut self, prompt: &str) -> Request {
        self.turn(prompt, []).pop().expect("the model was not called")
    }

    /// Returns the request for the summary.
    pub fn compact(&mut self, summary: &str) -> Request {
        self.api.script().summaries.push_back(summary.to_owned());
        self.turn("/compact", [])
            .into_iter()
            .find(Request::is_compaction)
            .expect("it did not compact")
    }

    /// Runs a command that must be answered without the model, and returns what the user is shown.
    pub fn command(&mut self, line: &str) -> String {
        let first = self.events.len();
        assert!(self.turn(line, []).is_empty(), "{line} called the model");
        self.events[first..]
            .iter()
            .filter_map(|event| event["result"].as_str().or(event["content"].as_str()))
            .collect()
    }

    pub fn process_id(&self) -> u32 {
        self.process.id()
    }

    /// Ends it as a user would, so that SessionEnd runs. Dropping it is a crash.
    pub fn exit(mut self) {
        drop(self.process.stdin.take());
        assert!(self.process.wait().unwrap().success());
    }
}

impl Drop for Headless {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

/// Interactive Claude Code.
pub struct Terminal<'a> {
    pub api: Api,
    tmux: Tmux<'a>,
}

impl<'a> Terminal<'a> {
    pub fn start(world: &'a World, flags: &[&str]) -> Self {
        Self::through(world, &[&[world.root.join("bin/claude").to_str().unwrap()], flags].concat())
    }

    /// `words` are a command that starts Claude Code.
    pub fn through(world: &'a World, words: &[&str]) -> Self {
        let api = Api::start();
        let url = format!("ANTHROPIC_BASE_URL={}", api.url());
        let key = format!("ANTHROPIC_API_KEY={API_KEY}");
        let tmux = Tmux::start(world, &[&[url.as_str(), &key], words].concat());
        tmux.wait_for("❯");
        Self { api, tmux }
    }

    pub fn send(&self, line: &str, replies: impl IntoIterator<Item = Reply>) {
        self.api.script().main.extend(replies);
        self.tmux.send(PROMPT_SIGN, line);
    }

    /// Pastes several lines as the whole prompt, and sends it.
    pub fn paste(&self, text: &str, replies: impl IntoIterator<Item = Reply>) {
        self.api.script().main.extend(replies);
        self.tmux.run(&["set-buffer", text]);
        self.tmux.run(&["paste-buffer", "-p"]);
        wait_until("it is pasted", || self.tmux.typed(PROMPT_SIGN).contains("[Pasted"));
        self.tmux.submit(PROMPT_SIGN, "[Pasted");
    }

    /// Goes back to before the prompt that is so many up in `/rewind`'s list.
    pub fn rewind(&self, prompts: usize) {
        let tmux = &self.tmux;
        tmux.run(&["send-keys", "-l", "/rewind"]);
        tmux.wait_for("❯\u{a0}/rewind");
        tmux.press("Enter");
        tmux.wait_for("(current)");
        (0..prompts).for_each(|_| tmux.press("Up"));
        tmux.press("Enter");
        let screen = tmux.wait_for("Restore conversation");
        let choice = screen.lines().find(|line| line.contains(". Restore conversation")).unwrap();
        tmux.press(&choice.matches(char::is_numeric).collect::<String>());
        wait_until("the prompt is offered again", || {
            !tmux.screen().contains("Restore conversation")
        });
        tmux.press("C-u");
    }

    pub fn press(&self, key: &str) {
        self.tmux.press(key);
    }

    pub fn screen(&self) -> String {
        self.tmux.screen()
    }

    /// Returns the screen that shows `text`.
    pub fn wait_for(&self, text: &str) -> String {
        self.tmux.wait_for(text)
    }
}
