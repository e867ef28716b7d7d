//! Putting a question to the person at the terminal.

use std::io::{IsTerminal, Write, stderr, stdin};

use anyhow::Result;
use handoff_core::internal::board::{Choice, Question};
use handoff_core::text::Language;
use handoff_core::tr;

pub fn is_possible() -> bool {
    stdin().is_terminal() && stderr().is_terminal()
}

/// `None` if the user leaves it open.
pub fn choose(question: &Question, language: Language) -> Result<Option<&Choice>> {
    let mut out = anstream::stderr();
    writeln!(out, "{}", question.text)?;
    (1..)
        .zip(&question.choices)
        .try_for_each(|(number, choice)| writeln!(out, "  {number}. {}", choice.meaning))?;
    loop {
        write!(
            out,
            "{}",
            language.pick("Type a number, or nothing to leave it: ", "输入编号，或直接回车跳过：")
        )?;
        let mut answer = String::new();
        stdin().read_line(&mut answer)?;
        let choice = answer
            .trim()
            .parse::<usize>()
            .ok()
            .and_then(|number| question.choices.get(number.checked_sub(1)?));
        if choice.is_some() || answer.trim().is_empty() {
            return Ok(choice);
        }
    }
}

pub fn how_to_answer(command: &str, language: Language) -> String {
    tr!(
        language,
        "This is the user's choice. Add one of these to `{command}`.",
        "这需要用户来选。把其中一项加到 `{command}` 后面。"
    )
}
