//! Puts a question to the person at the terminal.

use std::io::{IsTerminal, Write, stderr, stdin};

use anyhow::{Result, bail};
use handoff_base::text::Language;
use handoff_board::question::wording::Prompt;
use handoff_board::question::{Answer, Question, wording};

use crate::context::{Caller, Context};

pub fn is_possible(context: &Context<'_>) -> bool {
    context.caller == Caller::CommandLine && stdin().is_terminal() && stderr().is_terminal()
}

/// Asks a question without whose answer `command` cannot go on. If nobody answers, the command
/// fails and names the flags that would.
pub fn require(context: &Context<'_>, question: &Question, command: &str) -> Result<Answer> {
    let language = context.language;
    let prompt = wording::prompt(question, language);
    if is_possible(context)
        && let Some(answer) = choose(&prompt, language)?
    {
        return Ok(answer);
    }
    if context.caller != Caller::CommandLine {
        bail!("{prompt}");
    }
    bail!("{prompt}\n{}", wording::how_to_answer(&format!("handoff {command} …"), language))
}

/// Returns `None` if the user leaves the question open.
pub fn choose(prompt: &Prompt, language: Language) -> Result<Option<Answer>> {
    let meanings = Vec::from_iter(prompt.choices.iter().map(|choice| choice.meaning.to_string()));
    let index = choose_among(&prompt.text, &meanings, language)?;
    Ok(index.map(|index| prompt.choices[index].answer.clone()))
}

/// Returns the index of the choice.
pub fn choose_among(
    question: &str,
    choices: &[String],
    language: Language,
) -> Result<Option<usize>> {
    let mut out = crate::style::stderr();
    writeln!(out, "{question}")?;
    for (number, choice) in (1..).zip(choices) {
        writeln!(out, "  {number}. {choice}")?;
    }
    let request =
        language.pick("Type a number, or nothing to leave it: ", "输入编号，或直接回车跳过：");
    loop {
        write!(out, "{request}")?;
        let mut typed = String::new();
        stdin().read_line(&mut typed)?;
        if typed.trim().is_empty() {
            return Ok(None);
        }
        if let Ok(number @ 1..) = typed.trim().parse::<usize>()
            && number <= choices.len()
        {
            return Ok(Some(number - 1));
        }
    }
}
