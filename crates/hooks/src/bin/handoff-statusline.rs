//! `handoff-statusline` prints the status line, below the user's own if `--after` names one.

fn main() {
    let previous = std::env::args_os().skip_while(|argument| argument != "--after").nth(1);
    handoff_hooks::run_status_line(previous.and_then(|command| command.into_string().ok()));
}
