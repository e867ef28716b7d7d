//! Chooses between the next step of a saved state and that of the board.

use handoff_base::Timestamp;
use handoff_base::text::Language;
use handoff_session::describe::Describer;
use handoff_session::record::Record;

use super::board::BoardState;
use super::quoted;
use crate::handover::saved::{Content, SavedState};

pub struct NextStep {
    pub text: Option<String>,
    /// A model is given this form, which is quoted if anyone may have written the step.
    pub shown: Option<String>,
    /// The next session notes this. It is `None` if the record that is taken over has the step
    /// anyway, since a note such as "go on with the last request" would outlive that request.
    pub inherited: Option<String>,
}

impl NextStep {
    pub fn of_board(board: &BoardState, language: Language) -> Self {
        let shown = board.next_step.as_ref().map(|step| quoted::board_step(step, language));
        Self { text: board.next_step.clone(), shown, inherited: None }
    }

    /// `record` is the state's own, or that of the session that wrote the document.
    pub fn of_state(
        saved: &SavedState<'_>,
        record: Option<&Record>,
        is_from_repository: bool,
        board: &BoardState,
        describer: Describer<'_>,
    ) -> Self {
        let language = describer.language;
        let steps_ahead = record.map(|record| describer.steps_ahead(record)).unwrap_or_default();
        let is_document = matches!(saved.content, Content::Document(..));
        let own = if let Content::Document(document, _) = &saved.content {
            document.next_step().or_else(|| describer.request_step(record?))
        } else {
            record.and_then(|record| describer.cut_off(record)).or(steps_ahead.first().cloned())
        };
        let text = choose(own.clone(), is_document.then_some(saved.at), board);
        let shown = match &text {
            Some(step) if is_from_repository && text == own => Some(quoted::step(step, language)),
            Some(step) if text == board.next_step => Some(quoted::board_step(step, language)),
            _ => text.clone(),
        };
        let is_in_record = if is_document {
            text.as_ref().is_some_and(|step| steps_ahead.contains(step))
        } else {
            saved.host().is_some() && !is_from_repository && text == own
        };
        Self { inherited: if is_in_record { None } else { shown.clone() }, text, shown }
    }
}

/// The board's step comes first, unless work has gone on since or a later document names another.
fn choose(
    of_state: Option<String>,
    document_time: Option<Timestamp>,
    board: &BoardState,
) -> Option<String> {
    let of_board = board.next_step.clone();
    let is_board_current = board.current_as_of.is_some_and(|saved| document_time <= Some(saved));
    if is_board_current { of_board.or(of_state) } else { of_state.or(of_board) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_step_is_the_boards_until_something_later_names_one() {
        for (of_state, document_time, current_as_of, chosen) in [
            (Some("state"), None, Some(100), "board"),
            (Some("state"), Some(100), Some(100), "board"),
            (Some("state"), Some(101), Some(100), "state"),
            (Some("state"), None, None, "state"),
            (None, Some(101), Some(100), "board"),
        ] {
            let board =
                BoardState { next_step: Some("board".into()), current_as_of, ..Default::default() };
            let step = choose(of_state.map(str::to_owned), document_time, &board);
            assert_eq!(step.as_deref(), Some(chosen), "{document_time:?} {current_as_of:?}");
        }
    }
}
