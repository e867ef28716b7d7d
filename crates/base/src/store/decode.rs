//! This is the one place where bytes from a user's file become text.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::read;
use crate::tr_error;

/// The byte-order mark, which some Windows editors put at the start of a file.
pub const BOM: &str = "\u{feff}";
const MAX_EDITABLE_BYTES: u64 = 2 << 20;

pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches(BOM)
}

/// Returns the exact text, unless it is not UTF-8. UTF-16 without a byte-order mark is valid
/// UTF-8, so it is known by its zero bytes.
pub fn decode(bytes: Vec<u8>) -> Option<String> {
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// Decodes the content of a file, with an error that names it.
pub fn decode_file(bytes: Vec<u8>, path: &Path) -> Result<String> {
    decode(bytes).with_context(|| {
        tr_error!(
            "{} is not UTF-8 text; save it as that",
            "{} 不是 UTF-8 文本；请另存为 UTF-8",
            path.display()
        )
    })
}

/// Reads a file in which a damaged byte must not hide the other lines, such as a log.
pub fn read_text_lossy(path: &Path) -> Result<Option<String>> {
    Ok(read(path)?.map(|bytes| without_bom(&String::from_utf8_lossy(&bytes)).to_owned()))
}

/// Reads a file whose words are given to a model, where a wrong letter would mislead.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    let Some(bytes) = read(path)? else { return Ok(None) };
    Ok(Some(without_bom(&decode_file(bytes, path)?).to_owned()))
}

/// Reads a user's file that may be written back. Its byte-order mark and line ends are kept.
pub fn read_editable(path: &Path) -> Result<Option<String>> {
    let shown = path.display();
    if let Ok(file) = fs::metadata(path) {
        ensure!(
            file.is_file(),
            tr_error!(
                "{shown} is not a plain file; move it away",
                "{shown} 不是普通文件；请把它移走"
            )
        );
        let megabytes = MAX_EDITABLE_BYTES >> 20;
        ensure!(
            file.len() <= MAX_EDITABLE_BYTES,
            tr_error!(
                "{shown} is over {megabytes} MB; split it",
                "{shown} 超过了 {megabytes} MB；请拆分"
            )
        );
    }
    let Some(bytes) = read(path)? else { return Ok(None) };
    let text = decode_file(bytes, path)?;
    let has_known_line_ends = text.contains('\n') || !text.contains('\r');
    ensure!(
        has_known_line_ends,
        tr_error!(
            "the lines of {shown} end in CR alone; save it with LF or CRLF",
            "{shown} 只用 CR 换行；请改用 LF 或 CRLF 保存"
        )
    );
    Ok(Some(text))
}
