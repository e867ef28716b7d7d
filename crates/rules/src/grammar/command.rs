//! A `CommandBan` names a command, subcommand or flag, everywhere or on some branches.

use handoff_shell::program::Program;

use crate::check::template::{self, ANY_PROGRAM, Template};
use crate::check::{Check, Moment, Pattern};

#[derive(Clone, Debug, PartialEq)]
pub struct CommandBan {
    pub(super) banned: Program,
    /// If there are any, the ban holds only for these branches.
    pub branches: Vec<String>,
    /// If there are any, the command or its folder must name one.
    pub places: Vec<String>,
    allowed: Vec<Program>,
    /// The command may be run on a part, as after "run only the test that you changed".
    pub(super) spares_parts: bool,
}

impl CommandBan {
    /// `git push origin main` is taken for any push to that branch.
    pub(super) fn new(mut banned: Program) -> Self {
        let mut branches = Vec::new();
        if banned.is_git("push") && banned.operands().count() == 3 {
            branches.extend(banned.operands().last().map(str::to_owned));
            banned.arguments.retain(|word| word.starts_with('-') || word == "push");
        }
        let is_launcher = ["npx", "bunx"].contains(&banned.name()) && banned.operands().count() > 1;
        if is_launcher {
            banned.written = banned.arguments.remove(0);
        }
        Self { banned, branches, places: Vec::new(), allowed: Vec::new(), spares_parts: false }
    }

    pub fn banned(&self) -> String {
        template::show(&self.banned)
    }

    /// Returns the allowed commands that could be mistaken for the banned one.
    pub fn allowed(&self) -> impl Iterator<Item = String> {
        let name = self.banned.name();
        let is_similar = move |allowed: &&Program| {
            allowed.written == ANY_PROGRAM
                || allowed.name().starts_with(name)
                || allowed.operands().any(|word| word == name)
        };
        self.allowed.iter().filter(is_similar).map(template::show)
    }

    pub(super) fn add_branch(&mut self, name: &str) {
        match name {
            "主分支" | "主干" => {
                self.branches.extend(["main".to_owned(), "master".to_owned()])
            }
            _ => self.branches.push(name.trim_start_matches("origin/").to_owned()),
        }
    }

    pub(super) fn add_place(&mut self, name: &str) {
        let is_production = !name.is_ascii() || name.eq_ignore_ascii_case("production");
        self.places
            .push(if is_production { "prod" } else { name.trim_end_matches('/') }.to_owned());
    }

    pub(super) fn is_everywhere(&self) -> bool {
        self.branches.is_empty() && self.places.is_empty()
    }

    /// Adds an exception, unless it would cancel the whole ban, as "use git" would. A form of the
    /// banned command counts only if it is offered, and not just mentioned.
    pub(super) fn allow(&mut self, command: Program, is_offered: bool) {
        let is_form = self.banned.name() == command.name();
        let is_wider = template::matches_exactly(&command, &self.banned);
        if !is_wider && (is_offered || !is_form) && !self.allowed.contains(&command) {
            self.allowed.push(command);
        }
    }

    pub(super) fn allow_flag(&mut self, flag: &str) {
        if let Some(command) = template::parse(&format!("{ANY_PROGRAM} {flag}")) {
            self.allow(command, true);
        }
    }

    pub(super) fn has_exception(&self) -> bool {
        !self.allowed.is_empty()
    }

    pub(super) fn compile(&self) -> Check {
        let places = Vec::from_iter(self.places.iter().map(|it| regex_lite::escape(it))).join("|");
        let place = format!("(^|[^A-Za-z0-9])({places})(uction)?($|[^A-Za-z])");
        // A part is one more operand than the ban has.
        let name = regex_lite::escape(self.banned.name());
        let operands = self.banned.operands().count() + 1;
        let with_part = format!(r"^{name}(( -\S*)* [^-\s]\S*){{{operands}}}");
        Check {
            on: vec![Moment::Run],
            command: vec![Template(self.banned.clone())],
            except: self.allowed.iter().cloned().map(Template).collect(),
            place: (!self.places.is_empty()).then(|| Pattern::new(place)),
            branch: self.branches.clone(),
            unless: self.spares_parts.then(|| Pattern::new(with_part)),
            ..Check::default()
        }
    }
}
