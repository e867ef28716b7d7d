//! Words clap's argument errors in Chinese.

use clap::builder::{StyledStr, Styles};
use clap::error::{ContextKind, ContextValue, Error, ErrorFormatter, ErrorKind};

use super::chinese;

pub struct InChinese;

impl ErrorFormatter for InChinese {
    fn format_error(error: &Error<Self>) -> StyledStr {
        let styles = Styles::default();
        let red = styles.get_error();
        let mut parts = vec![format!("{red}错误：{red:#}{}", cause(error))];
        parts.extend(tip(error).map(|tip| format!("  提示：{tip}")));
        parts.extend(detail(error, ContextKind::Usage).map(|usage| chinese::usage(&usage)));
        parts.push("加上 --help 可查看详细用法。\n".to_owned());
        parts.join("\n\n").into()
    }
}

fn cause(error: &Error<InChinese>) -> String {
    let text = |kind| detail(error, kind).unwrap_or_default();
    let typed = text(ContextKind::InvalidArg);
    let argument = chinese::placeholders(&typed);
    let value = text(ContextKind::InvalidValue);
    let command = text(ContextKind::InvalidSubcommand);
    let choices = detail(error, ContextKind::ValidValue)
        .or_else(|| detail(error, ContextKind::ValidSubcommand))
        .map(|choices| format!("；可选：{choices}"))
        .unwrap_or_default();
    match error.kind() {
        ErrorKind::InvalidSubcommand => format!("没有“{command}”这条命令"),
        ErrorKind::MissingSubcommand => format!("“{command}”后面还需要一条命令{choices}"),
        ErrorKind::UnknownArgument => format!("无法识别参数“{typed}”"),
        ErrorKind::MissingRequiredArgument => format!("缺少必需的参数：{argument}"),
        ErrorKind::InvalidValue if value.is_empty() => format!("“{argument}”需要一个值{choices}"),
        ErrorKind::InvalidValue => format!("“{argument}”的值不能是“{value}”{choices}"),
        ErrorKind::ValueValidation => {
            format!("“{argument}”的值不能是“{value}”：{}", reason(error))
        }
        ErrorKind::TooManyValues => format!("“{argument}”不接受多出的值“{value}”"),
        ErrorKind::ArgumentConflict => match detail(error, ContextKind::PriorArg) {
            Some(other) if other == typed => format!("“{argument}”只能用一次"),
            Some(other) => format!("“{argument}”不能和“{}”一起用", chinese::placeholders(&other)),
            None => format!("“{argument}”不能和其他参数一起用"),
        },
        ErrorKind::InvalidUtf8 => "参数不是有效的 UTF-8 文本".to_owned(),
        _ => format!("参数有误：{argument}"),
    }
}

/// Our own parsers word their errors in Chinese. The only others are those of numbers.
fn reason(error: &Error<InChinese>) -> String {
    let source = std::error::Error::source(error);
    let ours = source.and_then(|source| source.downcast_ref::<handoff_base::text::ErrorText>());
    ours.map_or_else(|| "请填一个不小于 0 的整数，且不能过大".to_owned(), ToString::to_string)
}

fn tip(error: &Error<InChinese>) -> Option<String> {
    use ContextKind::{InvalidArg, Suggested, SuggestedArg, SuggestedSubcommand, SuggestedValue};
    let kinds = [SuggestedSubcommand, SuggestedArg, SuggestedValue];
    if let Some(similar) = kinds.into_iter().find_map(|kind| detail(error, kind)) {
        return Some(format!("你要用的是不是 {similar}？"));
    }
    // Clap gives its other tips only as English sentences, and this is the common one.
    let escaped = format!("-- {}", detail(error, InvalidArg)?);
    let is_suggested = detail(error, Suggested)?.contains(&escaped);
    is_suggested.then(|| format!("要把它当作普通文字，请写成“{escaped}”"))
}

fn detail(error: &Error<InChinese>, kind: ContextKind) -> Option<String> {
    let text = match error.get(kind)? {
        ContextValue::Strings(texts) => texts.join("、"),
        other => other.to_string(),
    };
    (!text.is_empty()).then_some(text)
}
