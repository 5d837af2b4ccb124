//! Sizes in characters and estimated tokens.

pub const CHARS_PER_TOKEN: u64 = 4;
/// What an image block is taken to cost.
pub const IMAGE_TOKENS: u64 = 1500;
/// The length of text that is estimated to cost as much.
pub const IMAGE_CHARS: u64 = IMAGE_TOKENS * CHARS_PER_TOKEN;

/// The estimate behind every `_est` figure, rounded up.
pub fn estimate_tokens(chars: u64) -> u64 {
    chars.div_ceil(CHARS_PER_TOKEN)
}

pub fn estimate_result(chars: u64, images: u64) -> u64 {
    estimate_tokens(chars) + images * IMAGE_TOKENS
}

/// The startup block: a fresh session's first prompt, less what the user sent.
pub fn block_tokens(prompt: u64, opening_chars: u64) -> u64 {
    prompt.saturating_sub(estimate_tokens(opening_chars))
}

/// A character is a Unicode scalar value.
pub fn chars(text: &str) -> u64 {
    text.chars().count() as u64
}
