//! Finds the simple commands of a shell script, wherever they stand: in a chain, a loop, a subshell
//! or a substitution, or after a here-document. What is quoted, and a here-document's text, are
//! data.
//!
//! This reads once from left to right, builds no tree and checks no grammar, so a script that was
//! cut short, or is PowerShell, still gives the commands that can be made out.
//!
//! The parser libraries are too slow for a hook that reads a transcript. Per 100,000 real commands,
//! brush-parser 0.4 took 1.2 s and tree-sitter-bash 0.25 took 4.1 s, where the budget is 0.5 s.
//! brush-parser also had not finished 24 opening brackets after 4 s, and overflowed the stack on
//! deep substitutions.

mod here_document;
mod word;

use std::ops::Range;

use here_document::HereDocument;
pub use word::Word;

/// Substitutions and expansions that nest deeper end the reading. This bounds the stack, and how
/// often a byte is looked at.
const MAX_NESTING: usize = 32;
/// The `))` that tells `((a + b))` from `((a); b)` is looked for within so many bytes.
const MAX_ARITHMETIC_BYTES: usize = 256;
/// A longer word is a message or a program, and not a name.
const LONG_WORD_BYTES: usize = 300;

#[derive(Debug, Default)]
pub struct Script<'a> {
    /// They are in the order in which they end, so a substitution precedes the command that holds
    /// it.
    pub commands: Vec<SimpleCommand<'a>>,
    /// A quote, substitution or here-document was left open, or nested too deeply. There
    /// may then be more commands than are listed.
    pub is_partial: bool,
    /// A subshell, block or loop is piped as a whole.
    pub pipes_group: bool,
    /// The texts of here-documents and the long words stand in these ranges. One may hold another.
    pub bulk: Vec<Range<usize>>,
    /// The text of each here-document stands in these ranges, in the order in which they are opened.
    pub here_documents: Vec<Range<usize>>,
}

#[derive(Debug, Default)]
pub struct SimpleCommand<'a> {
    /// The words are its assignments, program and arguments, and there is at least one.
    pub words: Vec<Word<'a>>,
    /// It follows a `|`.
    pub reads_pipe: bool,
    /// It stands in `$(…)`, backticks or `<(…)`.
    pub is_substituted: bool,
    pub redirections: Vec<Redirection<'a>>,
    /// These of the script's here-documents are opened in it, or in a substitution that it holds.
    pub here_documents: Range<usize>,
    /// The link joins it to the next command.
    pub link: Link,
    /// It stands in a loop, an `if` or a `case`, or after `!`.
    pub is_controlled: bool,
    /// This many subshells begin just before it, and end just after it.
    pub opened_subshells: usize,
    pub closed_subshells: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Redirection<'a> {
    /// The operator includes its number, as in `2>`.
    pub operator: &'a str,
    pub target: Word<'a>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Link {
    /// A `;`, a line's end or nothing follows the command.
    #[default]
    Sequence,
    And,
    Or,
    Pipe,
    Background,
}

pub fn read(text: &str) -> Script<'_> {
    let mut parser = Parser { text, offset: 0, depth: 0, script: Script::default() };
    if parser.list(Until::End).is_err() {
        parser.script.is_partial = true;
    }
    parser.script
}

pub fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| !name.contains(is_outside_name))
}

/// Returns whether `character` cannot be part of a variable's name.
pub fn is_outside_name(character: char) -> bool {
    !character.is_ascii_alphanumeric() && character != '_'
}

struct Parser<'a> {
    /// It is shortened while an inner part, such as a here-document, is being read.
    text: &'a str,
    offset: usize,
    depth: usize,
    script: Script<'a>,
}

/// The text ended inside something, or is nested too deeply.
struct Unreadable;

type Parsed<T = ()> = Result<T, Unreadable>;

#[derive(Clone, Copy, PartialEq)]
enum Until {
    End,
    ClosingBracket,
}

/// This says what the parser takes the next words for.
#[derive(Clone, Copy, Default, PartialEq)]
enum Expected {
    #[default]
    Command,
    /// They are the `x in a b` after `for`.
    LoopHead,
    /// They are the `$x in` after `case`.
    CaseHead,
    /// They are the `a|b)` before a branch of a `case`.
    Pattern,
    /// They are the inside of `[[ … ]]`.
    Condition,
    FunctionName,
}

/// This holds the state of reading the script, or one substitution in it.
#[derive(Default)]
struct ListState<'a> {
    command: SimpleCommand<'a>,
    expected: Expected,
    open_subshells: usize,
    /// This counts loops, `if`s and `case`s.
    open_controls: usize,
    /// This is the index of the list's latest command in the script.
    latest: Option<usize>,
    /// This many here-documents had been opened when the command in hand began.
    earlier_documents: usize,
    /// The text of these starts on the next line.
    here_documents: Vec<HereDocument>,
}

impl<'a> ListState<'a> {
    /// A reserved word is one only where a command would start.
    fn take(&mut self, word: Word<'a>) {
        if self.command.words.is_empty() {
            match (self.expected, word.text) {
                (Expected::Command, "if" | "while" | "until" | "for" | "select" | "case") => {
                    self.open_controls += 1;
                }
                (Expected::Command, "fi" | "done") | (_, "esac") => {
                    self.open_controls = self.open_controls.saturating_sub(1);
                }
                (Expected::Command, "!") => self.command.is_controlled = true,
                _ => {}
            }
        }
        self.expected = match (self.expected, word.text) {
            (Expected::Command, text) if self.command.words.is_empty() => match text {
                "if" | "then" | "elif" | "else" | "fi" | "while" | "until" | "do" | "done"
                | "esac" | "!" | "{" | "}" => Expected::Command,
                "for" | "select" => Expected::LoopHead,
                "case" => Expected::CaseHead,
                "[[" => Expected::Condition,
                "function" => Expected::FunctionName,
                _ => return self.command.words.push(word),
            },
            (Expected::Command, _) => return self.command.words.push(word),
            (Expected::CaseHead, "in") => Expected::Pattern,
            (Expected::LoopHead, "do")
            | (Expected::Pattern, "esac")
            | (Expected::Condition, "]]")
            | (Expected::FunctionName, _) => Expected::Command,
            (unchanged, _) => unchanged,
        };
    }
}

impl<'a> Parser<'a> {
    fn list(&mut self, until: Until) -> Parsed {
        let earlier_documents = self.script.here_documents.len();
        let mut list = ListState { earlier_documents, ..ListState::default() };
        let result = self.commands(&mut list, until);
        // The words before an unfinished one still say which program ran.
        self.end_command(&mut list);
        self.script.is_partial |= !list.here_documents.is_empty();
        result
    }

    fn commands(&mut self, list: &mut ListState<'a>, until: Until) -> Parsed {
        loop {
            self.skip_blanks();
            match (list.expected, self.rest()) {
                (_, []) if until == Until::End => return Ok(()),
                (_, []) => return Err(Unreadable),
                (_, [b'#', ..]) => self.offset += self.line().len(),
                (_, [b'\n', ..]) => self.end_line(list, until)?,
                (_, [b'<' | b'>', b'(', ..]) => list.take(self.word()?),
                (Expected::Condition, [b'&' | b'|' | b'(' | b')' | b'<' | b'>', ..])
                | (Expected::Pattern, [b'|' | b'(', ..]) => self.offset += 1,
                (Expected::Pattern, [b')', ..]) => {
                    self.offset += 1;
                    list.expected = Expected::Command;
                }
                (_, [b')', ..]) => {
                    self.offset += 1;
                    if list.open_subshells == 0 && until == Until::ClosingBracket {
                        return Ok(());
                    }
                    list.open_subshells = list.open_subshells.saturating_sub(1);
                    self.end_command(list);
                    if let Some(latest) = list.latest {
                        self.script.commands[latest].closed_subshells += 1;
                    }
                }
                (_, [b'(', ..]) => self.opening_bracket(list)?,
                (_, [b'<' | b'>', ..] | [b'&', b'>', ..] | [b'0'..=b'9', b'<' | b'>', ..]) => {
                    self.redirection(list)?;
                }
                (_, [b';' | b'&' | b'|', ..]) => self.separator(list),
                _ => list.take(self.word()?),
            }
        }
    }

    fn separator(&mut self, list: &mut ListState<'a>) {
        let follows_group = list.command.words.is_empty();
        self.end_command(list);
        list.expected = Expected::Command;
        let link = match self.rest() {
            [b'&', b'&', ..] => Link::And,
            [b'|', b'|', ..] => Link::Or,
            [b'|', ..] => Link::Pipe,
            [b'&', ..] => Link::Background,
            _ => Link::Sequence,
        };
        if self.skip_any(&[";;&", ";;", ";&"]) {
            list.expected = Expected::Pattern;
        } else {
            self.skip_any(&["&&", "||", "|&", "|", ";", "&"]);
        }
        list.command.reads_pipe = link == Link::Pipe;
        self.script.pipes_group |= follows_group && link == Link::Pipe;
        if let Some(latest) = list.latest {
            self.script.commands[latest].link = link;
        }
    }

    fn end_line(&mut self, list: &mut ListState<'a>, until: Until) -> Parsed {
        self.offset += 1;
        // A line that ends in `|` is continued by the next.
        if !list.command.words.is_empty() {
            self.end_command(list);
        }
        if list.expected == Expected::LoopHead {
            list.expected = Expected::Command;
        }
        for document in std::mem::take(&mut list.here_documents) {
            self.here_document(&document, until)?;
        }
        Ok(())
    }

    fn end_command(&mut self, list: &mut ListState<'a>) {
        let mut command = std::mem::take(&mut list.command);
        let opened = self.script.here_documents.len();
        command.here_documents = std::mem::replace(&mut list.earlier_documents, opened)..opened;
        // PowerShell closes a block without a `;` before the brace.
        command.words.pop_if(|last| last.text == "}");
        if !command.words.is_empty() {
            command.is_substituted = self.depth > 0;
            command.is_controlled |= list.open_controls > 0;
            list.latest = Some(self.script.commands.len());
            self.script.commands.push(command);
        }
    }

    fn opening_bracket(&mut self, list: &mut ListState<'a>) -> Parsed {
        if self.is_at_arithmetic() {
            return self.bracketed(b'(', b')');
        }
        self.offset += 1;
        self.skip_blanks();
        if self.skip_any(&[")"]) {
            // `name()` defines a function, and does not run it.
            list.command.words.pop();
            self.end_command(list);
        } else {
            list.open_subshells += 1;
            if !list.command.words.is_empty() {
                self.end_command(list);
            }
            list.command.opened_subshells += 1;
        }
        Ok(())
    }

    fn is_at_arithmetic(&self) -> bool {
        let Some(inside) = self.rest().strip_prefix(b"((") else { return false };
        let mut open = 0_usize;
        for pair in inside.windows(2).take(MAX_ARITHMETIC_BYTES) {
            match pair {
                [b')', next] if open == 0 => return *next == b')',
                [b')', _] => open -= 1,
                [b'(', _] => open += 1,
                _ => {}
            }
        }
        false
    }

    fn redirection(&mut self, list: &mut ListState<'a>) -> Parsed {
        let start_with_number = self.offset;
        if self.rest().first().is_some_and(u8::is_ascii_digit) {
            self.offset += 1;
        }
        let start = self.offset;
        self.skip_any(&["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"]);
        let operator = &self.text[start..self.offset];
        let with_number = &self.text[start_with_number..self.offset];
        self.skip_blanks();
        let target = self.word()?;
        list.command.redirections.push(Redirection { operator: with_number, target });
        if matches!(operator, "<<" | "<<-") {
            let index = self.script.here_documents.len();
            list.here_documents.push(HereDocument::new(index, operator, target));
            self.script.here_documents.push(0..0);
        }
        Ok(())
    }

    /// Reads something that may hold more of its kind.
    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Parsed) -> Parsed {
        if self.depth == MAX_NESTING {
            return Err(Unreadable);
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads an inner part whose `end` is known, so that a fault in it does not hide what follows.
    fn part(&mut self, end: usize, read: impl FnOnce(&mut Self) -> Parsed) {
        let whole = self.text;
        self.text = &whole[..end];
        self.script.is_partial |= self.nested(read).is_err();
        self.text = whole;
        self.offset = end;
    }

    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// Returns what is left of the current line, without its `\n`.
    fn line(&self) -> &'a [u8] {
        let rest = self.rest();
        &rest[..memchr::memchr(b'\n', rest).unwrap_or(rest.len())]
    }

    /// Skips the first of `choices` that the rest starts with, and returns whether there was one.
    fn skip_any(&mut self, choices: &[&str]) -> bool {
        let found = choices.iter().find(|choice| self.rest().starts_with(choice.as_bytes()));
        self.offset += found.map_or(0, |choice| choice.len());
        found.is_some()
    }

    fn skip_blanks(&mut self) {
        loop {
            self.offset += match self.rest() {
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'\\', b'\n', ..] => 2,
                [b'\\', b'\r', b'\n', ..] => 3,
                _ => return,
            };
        }
    }
}

#[cfg(test)]
mod tests;
