//! Puts a [`Question`] in words, as a [`Prompt`] with the flags that answer it.

use std::fmt;

use handoff_base::text::{Language, time};
use handoff_base::{text, tr};

use crate::integrity::{SavedProgress, Side};
use crate::question::{Answer, Question};

pub struct Prompt {
    pub text: String,
    pub choices: Vec<Choice>,
}

pub struct Choice {
    pub answer: Answer,
    pub meaning: String,
}

pub fn prompt(question: &Question, language: Language) -> Prompt {
    match question {
        Question::WhichTask(tasks) => {
            let choices = tasks.iter().map(|task| Choice {
                answer: Answer::Task(task.path.clone()),
                meaning: format!("{} {}", task.status, text::clip(task.title(), 80)),
            });
            let text = tr!(language, "Which task is meant?", "指的是哪个任务？");
            Prompt { text, choices: choices.collect() }
        }
        Question::WhichSide(disagreement) => {
            let file = saved_progress(&disagreement.file, language);
            let checkpoint = saved_progress(&disagreement.checkpoint, language);
            let choice = |side, meaning| Choice { answer: Answer::Side(side), meaning };
            let choices = vec![
                choice(Side::File, tr!(language, "The file is newer {file}", "本地文件较新{file}")),
                choice(
                    Side::Checkpoint,
                    tr!(
                        language,
                        "The checkpoint is newer {checkpoint}",
                        "checkpoint 较新{checkpoint}"
                    ),
                ),
                choice(Side::Manual, tr!(language, "Choose by hand", "手动选择")),
            ];
            Prompt { text: disagreement.headline(language), choices }
        }
        Question::MayPost { repository, preview, has_more_readers } => {
            let preview = text::block_quote(preview);
            let question = if *has_more_readers {
                tr!(
                    language,
                    "More people may be able to read {repository} than when you agreed, and they can read the Issues that are there already. Go on backing tasks up there, with any that wait to be sent?",
                    "能读到 {repository} 的人可能比你当初同意时更多，他们也能读到已有的 Issue。要继续把任务（包括尚未发送的）备份到那里吗？"
                )
            } else {
                tr!(
                    language,
                    "Nothing has been sent to GitHub. Back this project's tasks up as Issues of {repository}? Anyone who can see that repository can read them.",
                    "尚未向 GitHub 发送任何内容。要把本项目的任务备份为 {repository} 的 Issue 吗？能看到该仓库的人都能读到。"
                )
            };
            let text = tr!(
                language,
                "{question} This would be sent now:\n{preview}",
                "{question}现在会发送：\n{preview}"
            );
            let yes =
                tr!(language, "Send this, and each later checkpoint", "发送，以后每次存档也发送");
            let no = tr!(language, "Keep tasks local, and do not ask again", "只存本地，不再询问");
            let choices = vec![
                Choice { answer: Answer::MayPost(true), meaning: yes },
                Choice { answer: Answer::MayPost(false), meaning: no },
            ];
            Prompt { text, choices }
        }
    }
}

/// Tells a model that has run `command` to pass the question on to the user.
pub fn how_to_answer(command: &str, language: Language) -> String {
    tr!(
        language,
        "This is the user's choice. Add one of these to `{command}`.",
        "这需要用户来选。把其中一项加到 `{command}` 后面。"
    )
}

/// Returns what is added to the command line to give this answer.
pub fn arguments(answer: &Answer) -> [&str; 2] {
    match answer {
        Answer::Task(path) => ["--task", path],
        Answer::Side(Side::File) => ["--use", "file"],
        Answer::Side(Side::Checkpoint) => ["--use", "checkpoint"],
        Answer::Side(Side::Manual) => ["--use", "manual"],
        Answer::MayPost(true) => ["--github", "on"],
        Answer::MayPost(false) => ["--github", "off"],
    }
}

/// Returns the arguments as they are typed in a shell.
pub fn flags(arguments: &[impl AsRef<str>]) -> String {
    let quoted: Vec<_> =
        arguments.iter().map(|word| shlex::try_quote(word.as_ref()).unwrap_or_default()).collect();
    quoted.join(" ")
}

impl fmt::Display for Prompt {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.text)?;
        for choice in &self.choices {
            write!(out, "\n  {:<18} {}", flags(&arguments(&choice.answer)), choice.meaning)?;
        }
        Ok(())
    }
}

fn saved_progress(progress: &SavedProgress, language: Language) -> String {
    let at = time::absolute(progress.at);
    let done = progress.done.join(", ");
    let next = progress.next.as_deref().unwrap_or("-");
    tr!(
        language,
        "({at}; done: [{done}]; next: {next})",
        "（{at}；已完成：[{done}]；下一步：{next}）"
    )
}
