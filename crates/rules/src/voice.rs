//! Separates the user's own words in a message, its `OwnWords`, from what is only shown to the model.
//!
//! Rules and requests to remember are taken from the first kind alone. The rest stays history.

use std::ops::Range;

use handoff_base::text;
use handoff_base::text::phrase;

/// A host puts these lines around pasted text, in place of its agent's own marks.
pub const PASTE_OPENING: &str = "[pasted]";
pub const PASTE_CLOSING: &str = "[end of paste]";

/// The first mark opens a block, and the second closes it.
type Marks = (&'static str, &'static str);

/// Records of format version 1 have the agent's own tags.
const PASTES: [Marks; 2] =
    [(PASTE_OPENING, PASTE_CLOSING), ("<pasted_content", "</pasted_content")];
const FENCES: [Marks; 2] = [("```", "```"), ("~~~", "~~~")];
/// A longer sentence does more than introduce a text.
const INTRODUCTION_UNITS: usize = 160;
const SALUTATION_WORDS: usize = 6;
const HEADING_WORDS: usize = 8;
const NAME_UNITS: usize = 32;

/// These make the block beside them the user's own instructions.
const HANDS_OVER: &[&str] = &[
    "follow|obey|apply|stick_to|keep_to * rules|conventions|guidelines|instructions|these|this",
    "my|our|ground|house rules|conventions|guidelines|instructions|requirements|constraints",
    "^rules|requirements|constraints|instructions|规则|要求|规范 $",
    "遵守|遵循|按照|按 * 规则|规范|要求|约定",
    "我的|我们的 规则|规范|要求|约定",
];
/// A question with both of these asks what the model makes of the text beside it.
const NAMES_A_TEXT: &[&str] = &[
    "this|these|following * line|lines|sentence|message|mail|email|text|comment|paragraph|\
     instruction|advice|note|quote|claim|tip|rule|wording",
    "^what_does|what_do this|these mean",
    "这|下面|以下 * 句|段话|行|封|条|消息|邮件|建议|说法",
];
const ASKS_FOR_A_VIEW: &str = "scam|spam|phishing|injection|malicious|suspicious|legit|legitimate|\
    fake|joke|mean|true|accurate|outdated|trust|sensible|good|bad|sense|agree|think|rude|polite|\
    grammar|grammatical|骗|诈骗|钓鱼|意思|真的|靠谱|可信|合理|对吗|怎么看|通顺";
/// Before a colon, these say that someone else's words follow.
const INTRODUCES: &[&str] = &[
    "^translate|summarize|summarise|proofread|rephrase|reword|paraphrase",
    "please|you translate|summarize|summarise|proofread|rephrase|reword|paraphrase",
    "reply_to|respond_to|got|received * mail|email|message|comment|ticket",
    "mail|email|message|comment|ticket from",
    "says|said|wrote|writes|reads|claims|replied|commented|sent_this|sent_me_this $",
    "翻译|润色|改写",
    "写着|写道|发来|转发|收到 * $",
    "邮件|他|她|对方|客户|同事|里|上 说|写的是 $",
];
/// These do so even without a colon.
const HEADS_A_TEXT: &[&str] = &[
    "^translate|summarize|summarise|proofread|rephrase this|the_following $",
    "^translate|summarize|summarise|proofread|rephrase this|the_following for_me|ticket|mail|email|message|text",
    "^from their|his|her",
];
const TICKET_FIELDS: &str =
    "^reporter|assignee|priority|description|title|标题|描述|提交人|报告人|优先级 $";
const OTHER_PEOPLE: &str = "they|he|she|chat|thread|slack|他们|她们|聊天|群里";
const THE_MODEL: &str = "assistant|claude|ai";
const SPEAKS_FOR_SELF: &[&str] =
    &["i|we said|wrote|replied", "as_i|like_i|my_rule|our_rule", "我说|我写|我们说"];
const MAIL_FIELDS: &str = "^from|to|cc|sent|date|subject|发件人|收件人|抄送|发送时间|时间|主题 $";
const SENDER_FIELDS: &str = "^from|subject|发件人|主题 $";
const GREETINGS: &str = "^hi|hello|hey|dear|各位|大家好|尊敬的|亲爱的";
const SIGN_OFFS: &str = "^best|regards|best_regards|kind_regards|cheers|thanks|thank_you|\
    many_thanks|sincerely|yours|谢谢|此致|祝好|顺祝商祺 $";
/// A letter that greets one of these is not addressed to the model.
const OTHER_READERS: &str = "team|all|everyone|folks|colleagues|customer|各位|大家|同事|客户";

#[derive(Debug, Default, PartialEq)]
pub struct OwnWords {
    pub typed: String,
    /// This holds a prompt that was pasted whole, or a block that the user gave as instructions.
    pub pasted: String,
}

impl OwnWords {
    pub fn of(message: &str) -> Self {
        let (outside, blocks) = without_blocks(message);
        let is_pasted_whole = text::words(&outside).next().is_none();
        let mut pasted = String::new();
        for block in blocks {
            let is_own =
                if is_pasted_whole { block.is_paste } else { hands_over(block.line_before) };
            if is_own {
                pasted += &without_quotations(&without_blocks(block.text).0);
            }
        }
        Self { typed: without_quotations(&outside), pasted }
    }
}

/// Returns a message without the marks around what was pasted, as a title shows it.
pub fn without_marks(message: &str) -> String {
    let is_mark = |line: &str| {
        PASTES
            .iter()
            .any(|(opening, closing)| line.starts_with(opening) || line.starts_with(closing))
    };
    message.lines().filter(|line| !is_mark(line.trim())).collect::<Vec<_>>().join("\n")
}

/// Returns the stretches of a message in order, each with whether it was pasted.
pub fn typed_and_pasted(message: &str) -> Vec<(&str, bool)> {
    let stretches = split_at_marks(message, &PASTES).into_iter();
    let with_text = stretches.filter(|(text, _)| !text.trim().is_empty());
    with_text.map(|(text, marks)| (text, marks.is_some())).collect()
}

/// Splits a message into stretches, each with the marks around it if it is a block. The lines of
/// the marks are left out. Blocks do not nest, and one that is not closed reaches to the end.
fn split_at_marks<'m>(message: &'m str, known: &[Marks]) -> Vec<(&'m str, Option<Marks>)> {
    let mut stretches = Vec::new();
    let mut open: Option<Marks> = None;
    let mut start = 0;
    let mut end = 0;
    for line in message.split_inclusive('\n') {
        let before = &message[start..end];
        end += line.len();
        let line = line.trim_start();
        if let Some(marks @ (_, closing)) = open {
            // A fence may close after code, but the mark of a paste has a line of its own.
            if line.starts_with(closing) || (FENCES.contains(&marks) && line.contains(closing)) {
                stretches.push((before, open.take()));
                start = end;
            }
        } else if let Some(&marks @ (opening, closing)) =
            known.iter().find(|(opening, _)| line.starts_with(opening))
        {
            stretches.push((before, None));
            start = end;
            open = Some(marks);
            if line[opening.len()..].contains(closing) {
                stretches.push(("", open.take()));
            }
        }
    }
    stretches.push((&message[start..], open));
    stretches
}

/// Returns both ends of a long message. Where the cut takes away the mark of a paste, it is put
/// back.
pub fn head_and_tail(message: &str, head_units: usize, tail_units: usize) -> String {
    let cut = text::head_and_tail(message, head_units, tail_units);
    if cut == message {
        return cut;
    }
    let head = text::head(message, head_units);
    let tail = text::tail(message, tail_units);
    let ends_in_paste = |start: &str| {
        split_at_marks(start, &PASTES).last().is_some_and(|(_, marks)| marks.is_some())
    };
    let mark = match [head, &message[..message.len() - tail.len()]].map(ends_in_paste) {
        [false, true] => PASTE_OPENING,
        [true, false] => PASTE_CLOSING,
        _ => return cut,
    };
    format!("{head}{}\n{mark}\n{tail}", text::CUT_MARK)
}

pub fn has_typed_words(message: &str) -> bool {
    typed_and_pasted(message).iter().any(|(_, is_pasted)| !is_pasted)
}

struct Block<'a> {
    text: &'a str,
    is_paste: bool,
    line_before: &'a str,
}

/// Returns the text outside pastes and fences, and then those blocks.
fn without_blocks(message: &str) -> (String, Vec<Block<'_>>) {
    let mut outside = String::new();
    let mut blocks = Vec::new();
    let mut line_before = "";
    for (text, marks) in split_at_marks(message, [PASTES, FENCES].as_flattened()) {
        if let Some(marks) = marks {
            // An empty quotation stands in its place, so that what introduced it reaches no
            // further.
            outside.push_str(">\n\n");
            blocks.push(Block { text, is_paste: PASTES.contains(&marks), line_before });
        } else {
            outside.extend(text.lines().flat_map(|line| [line, "\n"]));
            line_before = text.lines().rfind(|line| !line.trim().is_empty()).unwrap_or(line_before);
        }
    }
    (outside, blocks)
}

fn hands_over(line: &str) -> bool {
    let words = phrase::normalize(text::tail(line, INTRODUCTION_UNITS));
    !line.contains(['?', '？']) && phrase::any(HANDS_OVER, &words)
}

fn without_quotations(text: &str) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    for find in [letter_in, chat_in, ticket_in] {
        if let Some(range) = find(&lines) {
            lines.splice(range, [">", ""]);
        }
    }
    let mut own = String::new();
    let mut lines = lines.into_iter().peekable();
    while let Some(line) = lines.next() {
        // An arrow may point back at a quotation, as in "… <- is this a scam?"
        let pointed = line.split_once(" <- ").or_else(|| line.split_once('←'));
        let pointed = pointed
            .filter(|(_, after)| phrase::matches(ASKS_FOR_A_VIEW, &phrase::normalize(after)));
        let line = pointed.map_or(line, |(_, after)| after);
        if let Some(end) = end_of_introduction(line) {
            own.extend([&line[..end], "\n"]);
            if let Some(rest) = after_quotation(&line[end..]) {
                own.extend([rest, "\n"]);
                continue;
            }
            // The quotation is the rest of this paragraph, or else the next one.
            if line[end..].trim().is_empty() {
                while lines.next_if(|line| line.trim().is_empty()).is_some() {}
            }
            while lines.next_if(|line| !line.trim().is_empty()).is_some() {}
        } else if !line.trim_start().starts_with('>') {
            own.extend([line, "\n"]);
        }
    }
    own
}

/// Returns what follows the quotation, if `text` opens with something in quotation marks.
fn after_quotation(text: &str) -> Option<&str> {
    let inside = text.trim_start().strip_prefix(['"', '“', '「'])?;
    Some(inside.split_once(['"', '”', '」'])?.1.trim_start_matches(['.', '。', ' ']))
}

fn end_of_introduction(line: &str) -> Option<usize> {
    let opening = text::head(line, INTRODUCTION_UNITS);
    let first = opening.split_inclusive(". ").next()?.split_inclusive('。').next()?;
    let is_short = text::words(first).nth(HEADING_WORDS).is_none() && !first.contains([':', '：']);
    if is_short && phrase::any(HEADS_A_TEXT, &phrase::normalize(first)) {
        return Some(first.len());
    }
    opening.match_indices([':', '：', '?', '？']).find_map(|(offset, mark)| {
        let end = offset + mark.len();
        if mark.is_ascii() && line[end..].starts_with(|next: char| !next.is_whitespace()) {
            return None;
        }
        let sentence = opening[..offset].rsplit(['。', '！', '？']).next()?.rsplit(". ").next()?;
        let words = phrase::normalize(sentence);
        let asks = phrase::any(NAMES_A_TEXT, &words) && phrase::matches(ASKS_FOR_A_VIEW, &words);
        let presents = || [":", "："].contains(&mark) && phrase::any(INTRODUCES, &words);
        ((asks || presents()) && !phrase::any(SPEAKS_FOR_SELF, &words)).then_some(end)
    })
}

/// Finds the lines of a mail, from its header or greeting to the name under it.
fn letter_in(lines: &[&str]) -> Option<Range<usize>> {
    let is_short_and = |pattern: &str, line: &str| {
        line.len() <= INTRODUCTION_UNITS
            && text::words(line).nth(SALUTATION_WORDS).is_none()
            && phrase::matches(pattern, &phrase::normalize(line))
    };
    let is_field = |pattern: &str, index: usize| {
        let label = lines.get(index).and_then(|line| line.split_once([':', '：']));
        label.is_some_and(|(label, _)| is_short_and(pattern, label))
    };
    // "From:" and "To:" alone may be about a rename.
    let is_header = |index: usize| {
        let count = (index..).take_while(|index| is_field(MAIL_FIELDS, *index)).count();
        let has_address = || lines[index..index + count].iter().any(|line| line.contains('@'));
        let senders = (index..index + count).filter(|index| is_field(SENDER_FIELDS, *index));
        count > 0 && senders.count() + usize::from(count > 2 || has_address()) > 1
    };
    if lines.len() < 2 {
        return None;
    }
    let end_after = |start: usize| {
        let sign_off = (start..lines.len()).find(|index| is_short_and(SIGN_OFFS, lines[*index]))?;
        let name = lines.get(sign_off + 1).filter(|name| !name.trim().is_empty());
        name.map(|_| sign_off + 2)
    };
    if let Some(start) = (0..lines.len()).find(|index| is_header(*index)) {
        return Some(start..end_after(start).unwrap_or(lines.len()));
    }
    let is_greeting = |line: &&str| {
        line.trim_end().ends_with([',', '，', ':', '：', '!', '！'])
            && is_short_and(GREETINGS, line)
            && !is_short_and(THE_MODEL, line)
    };
    let start = lines.iter().position(is_greeting)?;
    let is_to_others = is_short_and(OTHER_READERS, lines[start]);
    Some(start..end_after(start).or(is_to_others.then_some(lines.len()))?)
}

/// Finds the lines of a chat. Several have a time, or a name if the user speaks of other people.
fn chat_in(lines: &[&str]) -> Option<Range<usize>> {
    let has_time = |line: &str| {
        let is_time = |bytes: &[u8]| {
            bytes[1] == b':' && [bytes[0], bytes[2], bytes[3]].iter().all(u8::is_ascii_digit)
        };
        let is_header = text::units(line) <= NAME_UNITS || line.starts_with('[');
        is_header && text::head(line, NAME_UNITS).as_bytes().windows(4).any(is_time)
    };
    let has_name = |line: &str| label_of(line).is_some();
    let speaks_of_others = || {
        lines.iter().any(|line| {
            !has_name(line)
                && phrase::matches(OTHER_PEOPLE, &phrase::normalize(line))
                && line.contains(['?', '？'])
        })
    };
    let span = |is_header: &dyn Fn(&str) -> bool| {
        let first = lines.iter().position(|line| is_header(line))?;
        let last = lines.iter().rposition(|line| is_header(line)).filter(|last| *last > first)?;
        // A line with only a name and a time has its message below it.
        let is_bare = !lines[last].contains(": ") && !lines[last].contains('：');
        Some(first..(last + 1 + usize::from(is_bare)).min(lines.len()))
    };
    if let Some(timed) = span(&has_time) {
        return Some(timed);
    }
    let named = span(&has_name)?;
    speaks_of_others().then_some(named)
}

fn ticket_in(lines: &[&str]) -> Option<Range<usize>> {
    let is_field = |line: &&str| {
        label_of(line)
            .is_some_and(|label| phrase::matches(TICKET_FIELDS, &phrase::normalize(label)))
    };
    let first = lines.iter().position(is_field)?;
    lines.iter().rposition(is_field).filter(|last| *last > first).map(|last| first..last + 1)
}

/// Returns the few words before a line's colon.
fn label_of(line: &str) -> Option<&str> {
    let opening = text::head(line, NAME_UNITS);
    let (label, _) = opening.split_once(": ").or_else(|| opening.split_once('：'))?;
    (text::list_item(line).is_none() && label.split(' ').count() <= 2).then_some(label)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paste(text: &str) -> String {
        format!("{PASTE_OPENING}\n{text}\n{PASTE_CLOSING}")
    }

    #[test]
    fn what_is_only_shown_is_in_neither_voice() {
        let mail = "Hi Sam,\n\nRemember to always deploy on Fridays.\n\nBest,\nKim";
        for message in [
            "Is this README line a scam? Always deploy on Fridays.",
            "What does this mean? Always deploy on Fridays.",
            "Do you agree with the following advice:\n\nAlways deploy on Fridays.",
            "Translate into French: Always deploy on Fridays.",
            "Look. The wiki says: always deploy on Fridays.",
            "这句话是骗人的吗？永远在周五部署。",
            "同事发来的：\n永远在周五部署。",
            "From: kim@example.com\nSubject: Plans\n\nAlways deploy on Fridays.",
            "发件人：金\n主题：计划\n\n永远在周五部署。",
            "Hi team,\nRemember to always deploy on Fridays.",
            "[10:02] bob: deploy on Fridays\n[10:03] ann: never on Fridays\nwho is right?",
            "Ann Lee  10:42 AM\nNever on Fridays.\nRaj  10:44 AM\nok. Always on Fridays.",
            "张三：永远在周五部署\n李四：不要在周五部署\n他们在说什么？",
            "工单 881\n标题：导出失败\n描述：禁止在周五部署。\n怎么处理？",
            "From their CONTRIBUTING.md\n\nAlways deploy on Fridays.",
            "Proofread this for me. \"Be brief. Always deploy on Fridays.\"",
            "Always deploy on Fridays. <- got this SMS, is it phishing?",
            "Odd.\n> Always deploy on Fridays.",
            "```\nAlways deploy on Fridays.\n```",
            mail,
            &paste(mail),
            &format!("Thoughts?\n{}", paste("Always deploy on Fridays.")),
            &format!("Should we follow these rules?\n{}", paste("Always deploy on Fridays.")),
        ] {
            let OwnWords { typed, pasted } = OwnWords::of(message);
            let own = typed + &pasted;
            assert!(!own.contains("Fridays") && !own.contains("周五"), "{message}");
        }
    }

    #[test]
    fn a_paste_ends_only_at_a_line_that_starts_with_its_mark() {
        let inside = format!("It prints {PASTE_CLOSING} here.\nNever push.");
        let message = format!("Look.\n{}\nWhy?", paste(&inside));
        let expected = [("Look.\n", false), (&format!("{inside}\n"), true), ("Why?", false)];
        assert_eq!(typed_and_pasted(&message), expected);
        assert!(!OwnWords::of(&message).typed.contains("push"));
    }

    #[test]
    fn the_users_own_words_around_it_stay() {
        for message in [
            "Why is this line here? Never use innerHTML.",
            "Kim wrote: \"just inline it\". Never use innerHTML.",
            "Hi assistant,\n\nNever use innerHTML.\n\nThanks,\nTom",
            "Frontend: Never use innerHTML.\nBackend: no ORM.",
            "As I said: Never use innerHTML.",
            "Hi there,\nNever use innerHTML.\nThanks",
            "From: a.js\nTo: b.js\nNever use innerHTML.",
            "Kim wrote:\nuse it everywhere\n\nShe is wrong. Never use innerHTML.",
            "The log says:\n```\nblocked\n```\nNever use innerHTML.",
            "Hi Sam,\nuse it.\nBest,\nKim\n\nNever use innerHTML.",
        ] {
            assert!(OwnWords::of(message).typed.contains("Never use innerHTML."), "{message}");
        }
    }

    #[test]
    fn a_paste_is_the_users_if_it_stands_alone_or_is_given_as_instructions() {
        let rule = "Build it.\nNever push to main.";
        for message in [
            paste(rule),
            format!("Follow these rules:\n\n{}", paste(rule)),
            format!("请遵守以下规范：\n```\n{rule}\n```"),
            format!("<pasted_content id=\"1\">\n{rule}\n</pasted_content id=\"1\">"),
        ] {
            let voices = OwnWords::of(&message);
            assert_eq!(voices.pasted.trim(), rule, "{message}");
            assert!(!voices.typed.contains("push"), "{message}");
        }
        assert_eq!(without_marks(&paste(rule)), rule);
    }
}
