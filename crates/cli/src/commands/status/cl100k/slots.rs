//! Says where a token lies in the hash table. The build script, which writes the table, shares this file.

pub const COUNT: usize = 1 << 17;
pub const EMPTY: u32 = u32::MAX;

/// Returns the slots to try in turn, until one has the token or is empty.
pub fn of(token: &[u8]) -> impl Iterator<Item = usize> + use<> {
    let mix = |hash: u32, byte: &u8| (hash ^ u32::from(*byte)).wrapping_mul(0x0100_0193);
    let hash = token.iter().fold(0x811c_9dc5, mix);
    let first = (hash ^ (hash >> 15)) as usize;
    (0..COUNT).map(move |attempt| first.wrapping_add(attempt.wrapping_mul(attempt + 1) / 2) % COUNT)
}
