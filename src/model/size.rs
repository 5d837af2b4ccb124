//! Sizes in characters and estimated tokens.

/// The estimate behind every `_est` figure: four characters a token, rounded up.
pub fn estimate_tokens(chars: u64) -> u64 {
    chars.div_ceil(4)
}

/// What an image block is taken to cost.
pub const IMAGE_TOKENS: u64 = 1500;

/// A character is a Unicode scalar value.
pub fn chars(text: &str) -> u64 {
    text.chars().count() as u64
}
