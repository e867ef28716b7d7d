//! Turns OpenCC's table of traditional characters into one that a hook need not parse.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use hanconv::RawDictionary;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let first = |text: &str| text.chars().next();
    let pairs = RawDictionary::TSCharacters.iter();
    let pairs =
        pairs.filter_map(|(traditional, simplified)| first(traditional).zip(first(simplified)));
    // A text keeps its length when it is folded, so that an offset in it stays valid.
    let table: BTreeMap<char, char> =
        pairs.filter(|(one, other)| one != other && one.len_utf8() == other.len_utf8()).collect();
    let table = format!("&{:?}", Vec::from_iter(table));
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("simplified.rs"), table)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
