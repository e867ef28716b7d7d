//! Lists all that was said and done in a session, in order. What was rewound is left out.

use std::iter::Peekable;

use handoff_base::Timestamp;
use handoff_rules::voice;
use handoff_session::call::CallKind;
use handoff_session::record::exchange::{Call, Exchange, Message, MessageKind, Step};
use handoff_session::record::work::Plan;
use handoff_session::record::{InheritedMessage, Record};

pub(super) struct Turn<'a> {
    /// This is the number of the user's message which the turn is, or follows.
    pub number: u32,
    /// An inherited turn is from a session that this one took over.
    pub is_inherited: bool,
    pub kind: TurnKind<'a>,
    pub text: &'a str,
}

#[derive(Clone, Copy)]
pub(super) enum TurnKind<'a> {
    /// This is a message, or the part of one that was typed.
    Message(&'a Message),
    Paste(&'a Message),
    /// The model of the named agent replied.
    Reply(&'a str),
    Plan,
    /// A subagent reported this.
    Report,
    Call(&'a Call),
    /// This stands for turns that are not at hand. It is never chosen.
    Unread,
}

struct TurnList<'a, Plans: Iterator<Item = &'a Plan>> {
    turns: Vec<Turn<'a>>,
    plans: Peekable<Plans>,
    number: u32,
    is_inherited: bool,
}

pub(super) fn all<'a>(record: &'a Record, sealed: &'a [Exchange]) -> Vec<Turn<'a>> {
    let plans = record.work.earlier_plans.iter().chain(&record.work.plan).peekable();
    let mut list = TurnList { turns: Vec::new(), plans, number: 0, is_inherited: true };
    for (index, inherited) in record.inherited_messages.iter().enumerate() {
        let InheritedMessage { message, replies, is_whole } = inherited;
        list.add_message(message);
        // A plan comes before the last reply of the exchange in which it was approved.
        let next =
            record.inherited_messages.get(index + 1).map_or(Timestamp::MAX, |it| it.message.at);
        while let Some(plan) = list.plans.next_if(|plan| plan.is_inherited && plan.at <= next) {
            list.add(TurnKind::Plan, &plan.text);
        }
        for reply in replies {
            list.add(TurnKind::Reply(&reply.agent), &reply.text);
        }
        if !is_whole {
            list.add(TurnKind::Unread, "");
        }
    }
    list.is_inherited = false;
    list.number = 0;

    let conversation = &record.conversation;
    let exchanges = || sealed.iter().chain(&conversation.exchanges);
    let first = exchanges().find_map(|it| it.message.as_ref()).map_or(u32::MAX, |it| it.number);
    let copies = conversation.sealed_messages().iter().filter(|copy| copy.number < first);
    for message in copies.filter(|message| message.is_history()) {
        list.add_message(message);
        list.add(TurnKind::Unread, "");
    }
    // The start of a long exchange may be sealed apart from its rest.
    let is_rewound = |number| conversation.rewound().iter().any(|gone| gone.contains(&number));
    let mut is_abandoned = false;
    for exchange in exchanges() {
        is_abandoned = match &exchange.message {
            Some(message) => message.is_abandoned(),
            None => is_abandoned || is_rewound(exchange.number),
        };
        if !is_abandoned {
            list.add_exchange(exchange);
        }
    }
    list.add_plans_up_to(u32::MAX, 0);
    list.turns
}

impl<'a, Plans: Iterator<Item = &'a Plan>> TurnList<'a, Plans> {
    fn add_exchange(&mut self, exchange: &'a Exchange) {
        // A command with no arguments asked for something only if the model then went to work.
        let is_said = |message: &&Message| match message.kind {
            MessageKind::Command => !message.own_words().is_empty() || !exchange.steps.is_empty(),
            _ => true,
        };
        if let Some(message) = exchange.message.as_ref().filter(is_said) {
            self.add_message(message);
        }
        self.number = exchange.number;
        if exchange.lacks_steps {
            self.add(TurnKind::Unread, "");
        }
        for step in &exchange.steps {
            let (Step::Reply { at, .. } | Step::Call(Call { at, .. })) = step;
            self.add_plans_up_to(exchange.number, *at);
            match step {
                Step::Reply { text, .. } => self.add(TurnKind::Reply(&exchange.agent), text),
                Step::Call(Call { report: Some(report), .. }) => self.add(TurnKind::Report, report),
                // Their outcome is a turn of its own, or is in the digest.
                Step::Call(call) if is_bookkeeping(call.kind) => {}
                Step::Call(call) => self.add(TurnKind::Call(call), &call.input),
            }
        }
    }

    fn add_message(&mut self, message: &'a Message) {
        if !self.is_inherited {
            self.add_plans_up_to(message.number.saturating_sub(1), Timestamp::MAX);
        }
        self.number = message.number;
        for (text, is_pasted) in voice::typed_and_pasted(&message.text) {
            self.add(
                if is_pasted { TurnKind::Paste(message) } else { TurnKind::Message(message) },
                text,
            );
        }
    }

    fn add_plans_up_to(&mut self, number: u32, at: Timestamp) {
        while let Some(plan) = self.plans.next_if(|plan| (plan.after, plan.at) <= (number, at)) {
            self.add(TurnKind::Plan, &plan.text);
        }
    }

    fn add(&mut self, kind: TurnKind<'a>, text: &'a str) {
        self.turns.push(Turn { number: self.number, is_inherited: self.is_inherited, kind, text });
    }
}

impl Turn<'_> {
    pub fn is_users(&self) -> bool {
        matches!(self.kind, TurnKind::Message(_) | TurnKind::Paste(_))
    }

    pub fn is_in_exchange_of(&self, other: &Self) -> bool {
        self.number == other.number && self.is_inherited == other.is_inherited
    }
}

fn is_bookkeeping(kind: CallKind) -> bool {
    matches!(kind, CallKind::NewTask | CallKind::TaskChange | CallKind::Plan | CallKind::Question)
}
