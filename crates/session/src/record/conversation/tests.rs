use super::*;
use crate::event::Route;

fn say(conversation: &mut Conversation, text: &str, route: Route) {
    conversation.add_message(text.to_owned(), MessageKind::Words, route, 0);
}

fn turn(parent: u64) -> Route {
    Route::Turn { parent: Some(parent) }
}

/// Each exchange as its message and then its replies.
fn outline(exchanges: &[Exchange]) -> Vec<String> {
    let line = |exchange: &Exchange| {
        let replies = exchange.steps.iter().filter_map(|step| match step {
            Step::Reply { text, .. } => Some(text.as_str()),
            Step::Call(_) => None,
        });
        let message = exchange.message.as_ref().map_or("-", |message| &message.text);
        [message].into_iter().chain(replies).collect::<Vec<_>>().join(" / ")
    };
    exchanges.iter().map(line).collect()
}

fn long_conversation(messages: u64) -> Conversation {
    let mut conversation = Conversation { has_parents: true, ..Conversation::default() };
    for number in 1..=messages {
        say(&mut conversation, &format!("Look at page {number}"), turn(number));
        conversation.note_reply(format!("Page {number} is fine"), 0);
    }
    conversation
}

#[test]
fn an_answer_follows_the_question_that_it_answers() {
    let mut conversation = Conversation::default();
    say(&mut conversation, "Clean up", turn(1));
    conversation.note_reply("Looking.".to_owned(), 0);
    conversation.note_reply("Shall I drop the orders table?".to_owned(), 0);
    say(&mut conversation, "yes", turn(2));
    assert_eq!(
        outline(&conversation.exchanges),
        ["Clean up / Looking. / Shall I drop the orders table?", "yes"]
    );
}

#[test]
fn a_withdrawn_message_leaves_the_work_with_the_one_before() {
    let mut conversation = Conversation::default();
    say(&mut conversation, "Build it", turn(1));
    say(&mut conversation, "Never use make", Route::Queued);
    conversation.note_reply("Built.".to_owned(), 0);
    say(&mut conversation, "Never use make", Route::Withdrawn);
    assert_eq!(outline(&conversation.exchanges), ["Build it / Built."]);
    assert_eq!(conversation.rules.iter().count(), 0);
}

#[test]
fn queued_messages_that_arrive_joined_count_once() {
    let mut conversation = Conversation::default();
    say(&mut conversation, "one", Route::Queued);
    say(&mut conversation, "two", Route::Queued);
    say(&mut conversation, "one\ntwo", turn(1));
    assert_eq!(outline(&conversation.exchanges), ["one", "two"]);
}

#[test]
fn sealing_at_any_size_and_putting_back_gives_the_same_exchanges() {
    let whole = long_conversation(20);
    for bytes in (1..2_000).step_by(37) {
        let mut conversation = whole.clone();
        let sealed = [conversation.take_oldest(bytes), conversation.take_oldest(bytes)].concat();
        assert_eq!(conversation.counts(), whole.counts());
        conversation.put_back(sealed);
        assert_eq!(outline(&conversation.exchanges), outline(&whole.exchanges), "{bytes}");
    }
}

#[test]
fn of_many_sealed_messages_the_first_and_latest_stay_at_hand_and_all_are_counted() {
    let mut conversation = long_conversation(3_000);
    conversation.take_oldest(usize::MAX);
    conversation.drop_unneeded_copies(2_990);
    let numbers: Vec<u32> = conversation.messages().map(|message| message.number).collect();
    assert_eq!(numbers, (1..=5).chain(2_881..=3_000).collect::<Vec<_>>());
    assert_eq!(conversation.counts(), Counts { messages: 3_000, history: 3_000, requests: 3_000 });
    say(&mut conversation, "One more", turn(0));
    assert_eq!(conversation.latest_number(), 3_001);
}

#[test]
fn a_rewind_reaches_a_sealed_message_that_is_still_in_the_context() {
    let mut conversation = long_conversation(400);
    let mut sealed = conversation.take_oldest(usize::MAX);
    conversation.drop_unneeded_copies(100);
    say(&mut conversation, "Start again from here", turn(150));
    assert_eq!(conversation.counts().history, 150);
    for exchange in &mut sealed {
        conversation.bring_up_to_date(exchange);
    }
    let messages = sealed.iter().filter_map(|exchange| exchange.message.as_ref());
    assert_eq!(messages.filter(|message| message.is_abandoned()).count(), 251);
}

#[test]
fn a_forks_message_follows_the_history_that_is_copied_after_it() {
    let mut conversation = Conversation::default();
    for (text, route, at) in [
        ("Now fix it", Route::Queued, 900),
        ("Review the site", turn(1), 100),
        ("Now fix it", turn(2), 900),
    ] {
        conversation.add_message(text.to_owned(), MessageKind::Words, route, at);
    }
    assert_eq!(outline(&conversation.exchanges), ["Review the site", "Now fix it"]);
    assert_eq!(conversation.latest_number(), 2);
}
