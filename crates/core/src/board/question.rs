//! A choice that only the user can make.

use std::fmt;

/// As an error, it stops a command before anything is changed.
#[derive(Clone, Debug)]
pub struct Question {
    pub text: String,
    pub choices: Vec<Choice>,
}

#[derive(Clone, Debug)]
pub struct Choice {
    /// What is added to the command line to choose it.
    pub arguments: Vec<String>,
    pub meaning: String,
}

impl Choice {
    pub fn new(arguments: &[&str], meaning: impl Into<String>) -> Self {
        Self {
            arguments: arguments.iter().map(|&word| word.to_owned()).collect(),
            meaning: meaning.into(),
        }
    }

    pub fn flags(&self) -> String {
        let quoted = |word: &String| shlex::try_quote(word).unwrap_or_default().into_owned();
        self.arguments.iter().map(quoted).collect::<Vec<_>>().join(" ")
    }
}

impl fmt::Display for Question {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)?;
        self.choices
            .iter()
            .try_for_each(|choice| write!(out, "\n  {:<18} {}", choice.flags(), choice.meaning))
    }
}

impl std::error::Error for Question {}
