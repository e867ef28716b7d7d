//! Writes cl100k's tokens as a hash table that the program reads in place. See `status/cl100k/`.

use std::path::PathBuf;
use std::{env, fs};

#[path = "src/commands/status/cl100k/slots.rs"]
mod slots;

const ORDINARY_TOKENS: u32 = 100_256;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let tokenizer = tiktoken_rs::cl100k_base()?;
    let mut text: Vec<u8> = Vec::new();
    let mut offsets: Vec<u32> = vec![0];
    let mut ranks = vec![slots::EMPTY; slots::COUNT];
    let tokens = tokenizer._decode_native_and_split((0..ORDINARY_TOKENS).collect());
    for (rank, token) in (0..).zip(tokens) {
        let free = slots::of(&token).find(|slot| ranks[*slot] == slots::EMPTY);
        ranks[free.ok_or("the table is full")?] = rank;
        text.extend(token);
        offsets.push(u32::try_from(text.len())?);
    }
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    let bytes =
        |numbers: &[u32]| Vec::from_iter(numbers.iter().flat_map(|number| number.to_le_bytes()));
    fs::write(folder.join("cl100k-text"), text)?;
    fs::write(folder.join("cl100k-offsets"), bytes(&offsets))?;
    fs::write(folder.join("cl100k-ranks"), bytes(&ranks))?;
    println!("cargo::rerun-if-changed=src/commands/status/cl100k/slots.rs");
    Ok(())
}
