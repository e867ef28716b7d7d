//! Merges two changed versions of a memory's file, field by field and section by section.

use std::collections::HashSet;

use handoff_base::text::sheet::Sheet;

use super::edit::head_end;
use super::{UPDATED, field_of};

/// A block is the title with the lines below it, a field of the head, or a `##` section.
struct Block {
    /// No other block of the file has this name. The title's name is empty.
    name: String,
    text: String,
}

/// Makes a three-way merge. Returns `None` if both sides changed the same field or section.
pub fn merge(base: &str, ours: &str, theirs: &str) -> Option<String> {
    let our_sheet = Sheet::new(ours);
    let base = blocks(&Sheet::new(base));
    let ours = blocks(&our_sheet);
    let theirs = blocks(&Sheet::new(theirs));
    let mut merged = String::new();
    for name in names_of_both(&ours, &theirs) {
        let text = match [&base, &ours, &theirs].map(|blocks| text_of(blocks, name)) {
            [base, ours, theirs] if theirs == base || theirs == ours => ours,
            [base, ours, theirs] if ours == base => theirs,
            // Every edit changes this section, and the later time sorts last.
            [_, ours, theirs] if name.contains(UPDATED) => ours.max(theirs),
            _ => return None,
        };
        match text {
            Some(section) if section.starts_with("## ") => merged += &format!("\n{section}\n"),
            Some(title) if title.starts_with("# ") => merged += &format!("{title}\n\n"),
            Some(field) => merged += &format!("{field}\n"),
            None => {}
        }
    }
    Some(our_sheet.in_same_form(&merged).text())
}

/// Returns our names in order. A name that only they have comes after the one that it follows
/// there.
fn names_of_both<'a>(ours: &'a [Block], theirs: &'a [Block]) -> Vec<&'a str> {
    let mut names: Vec<&str> = ours.iter().map(|block| block.name.as_str()).collect();
    let mut next = 0;
    for block in theirs {
        match names.iter().position(|name| *name == block.name) {
            Some(known) => next = known,
            None => names.insert(next, &block.name),
        }
        next += 1;
    }
    names
}

fn text_of<'a>(blocks: &'a [Block], name: &str) -> Option<&'a str> {
    blocks.iter().find(|block| block.name == name).map(|block| block.text.trim_end())
}

/// A field or section whose name was used before stays with the block above it.
fn blocks(sheet: &Sheet) -> Vec<Block> {
    let head_end = head_end(sheet);
    let sections = sheet.headings().into_iter().filter(|heading| heading.level == 2);
    let section_starts: HashSet<usize> = sections.map(|heading| heading.line).collect();
    let mut used_names = HashSet::new();
    let mut blocks = Vec::new();
    let mut open = Block { name: String::new(), text: String::new() };
    for (index, line) in sheet.lines().enumerate() {
        let name = if index < head_end {
            field_of(line).map(|field| field.name)
        } else {
            section_starts.contains(&index).then_some(line)
        };
        if let Some(name) = name
            && used_names.insert(name)
        {
            blocks.push(open);
            open = Block { name: name.to_owned(), text: String::new() };
        }
        open.text += line;
        open.text += "\n";
    }
    blocks.push(open);
    blocks
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: &str = "# NOTE: a\n\n**Tags**: x\n\n## Note\na\n\n## Last Updated\n2026-01-01\n";

    #[test]
    fn changes_to_different_parts_are_joined_in_our_form() {
        let ours = BASE.replace(": x", ": y").replace("01-01", "01-02").replace('\n', "\r\n");
        let theirs = BASE.replace("## Last", "## Why\nb\n\n## Last").replace("01-01", "01-03");
        let expected = theirs.replace(": x", ": y").replace('\n', "\r\n");
        assert_eq!(merge(BASE, &ours, &theirs), Some(expected));
    }

    #[test]
    fn a_removed_part_stays_removed() {
        let with_why = BASE.replace("## Last", "## Why\nb\n\n## Last");
        assert_eq!(merge(&with_why, &with_why, BASE).as_deref(), Some(BASE));
    }

    #[test]
    fn two_changes_to_one_section_are_a_conflict_even_across_a_heading_in_code() {
        let base = BASE.replace("Note\na", "Note\n```\nfirst\n## code\nsecond\n```");
        let ours = base.replace("first", "ours");
        let theirs = base.replace("second", "theirs");
        assert_eq!(merge(&base, &ours, &theirs), None);
    }
}
