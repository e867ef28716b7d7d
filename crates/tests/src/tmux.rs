//! An interactive program in a tmux server of its own.

use std::path::PathBuf;
use std::time::Duration;

use uuid::Uuid;

use crate::{Ran, World, wait_until};

pub struct Tmux<'a> {
    world: &'a World,
    socket: PathBuf,
}

impl<'a> Tmux<'a> {
    /// `words` may open with variables, as in `NAME=value`.
    pub fn start(world: &'a World, words: &[&str]) -> Self {
        let name = format!("tmux-{:x}", Uuid::new_v4().as_fields().0);
        let tmux = Self { world, socket: world.root.join(name) };
        tmux.run(&[&["new-session", "-d", "-x", "170", "-y", "70", "env"], words].concat());
        tmux
    }

    pub fn screen(&self) -> String {
        self.run(&["capture-pane", "-p", "-J"])
    }

    /// Returns the screen that shows `text`.
    pub fn wait_for(&self, text: &str) -> String {
        let mut screen = String::new();
        wait_until(text, || {
            screen = self.screen();
            screen.contains(text)
        });
        screen
    }

    pub fn press(&self, key: &str) {
        // Keys that follow each other closely are taken for a paste.
        std::thread::sleep(Duration::from_millis(300));
        self.run(&["send-keys", key]);
    }

    /// Sends a line to a program whose input box is the last line that starts with `sign`.
    pub fn send(&self, sign: char, line: &str) {
        self.run(&["send-keys", "-l", "--", line]);
        wait_until(&format!("{line} is typed"), || self.typed(sign).contains(line));
        self.submit(sign, line);
    }

    pub fn submit(&self, sign: char, line: &str) {
        // An Enter that follows the text closely is taken for part of a paste, and sends nothing.
        wait_until(&format!("{line} is sent"), || {
            std::thread::sleep(Duration::from_millis(500));
            let is_sent = !self.typed(sign).contains(line);
            if !is_sent {
                self.run(&["send-keys", "Enter"]);
            }
            is_sent
        });
    }

    /// The first line of the input box.
    pub fn typed(&self, sign: char) -> String {
        self.screen().lines().rfind(|line| line.starts_with(sign)).unwrap_or_default().to_owned()
    }

    pub fn run(&self, arguments: &[&str]) -> String {
        let mut tmux = self.world.command("tmux");
        Ran::of(tmux.args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket).args(arguments)).stdout
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.screen());
        }
        self.run(&["kill-server"]);
    }
}
