//! SHA-256 (FIPS 180-4), by which Gemini CLI names a project. It guards nothing here.

use std::sync::LazyLock;

static START: LazyLock<[u32; 8]> = LazyLock::new(|| of_primes(2));
static CONSTANTS: LazyLock<[u32; 64]> = LazyLock::new(|| of_primes(3));

pub fn hex(text: &str) -> String {
    let mut state = *START;
    let mut bytes = [text.as_bytes(), &[0x80]].concat();
    bytes.resize((bytes.len() + 8).next_multiple_of(64) - 8, 0);
    bytes.extend((text.len() as u64 * 8).to_be_bytes());
    for block in bytes.chunks(64) {
        compress(&mut state, block);
    }
    state.iter().map(|word| format!("{word:08x}")).collect()
}

fn of_primes<const COUNT: usize>(degree: u32) -> [u32; COUNT] {
    let mut primes = (2u128..).filter(|number| (2..*number).all(|factor| number % factor != 0));
    std::array::from_fn(|_| root_fraction(primes.next().unwrap_or_default(), degree))
}

/// The first 32 bits after the point.
fn root_fraction(number: u128, degree: u32) -> u32 {
    let with_bit = |root: u128, bit: u32| match (root | 1 << bit).pow(degree) {
        power if power <= number << (32 * degree) => root | 1 << bit,
        _ => root,
    };
    (0..36).rev().fold(0, with_bit) as u32
}

fn compress(state: &mut [u32; 8], block: &[u8]) {
    let sum = |terms: &[u32]| terms.iter().fold(0u32, |sum, term| sum.wrapping_add(*term));
    let mix = |word: u32, one, other| word.rotate_right(one) ^ word.rotate_right(other);
    let mut words: Vec<u32> =
        block.as_chunks().0.iter().map(|it| u32::from_be_bytes(*it)).collect();
    for index in 16..64 {
        let (early, late) = (words[index - 15], words[index - 2]);
        let (early, late) = (mix(early, 7, 18) ^ early >> 3, mix(late, 17, 19) ^ late >> 10);
        words.push(sum(&[words[index - 16], early, words[index - 7], late]));
    }
    let mut round = *state;
    for (word, constant) in words.iter().zip(CONSTANTS.iter()) {
        let [a, b, c, d, e, f, g, h] = round;
        let first = sum(&[h, mix(e, 6, 11) ^ e.rotate_right(25), e & f ^ !e & g, *constant, *word]);
        let second = sum(&[mix(a, 2, 13) ^ a.rotate_right(22), a & b ^ a & c ^ b & c]);
        round = [sum(&[first, second]), a, b, c, sum(&[d, first]), e, f, g];
    }
    for (word, more) in state.iter_mut().zip(round) {
        *word = word.wrapping_add(more);
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_standards_examples_of_one_block_and_of_two() {
        assert_eq!(
            super::hex("abc"),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
        );
        assert_eq!(
            super::hex("abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq"),
            "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1"
        );
    }
}
