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

/// The startup block: a fresh thread's first prompt, less what the user sent.
pub fn block_tokens(prompt: u64, user_chars: u64) -> u64 {
    prompt.saturating_sub(estimate_tokens(user_chars))
}

/// By the ratio of a model's tokenizer, where that is known.
pub fn tokens(chars: u64, chars_per_token: Option<f64>) -> u64 {
    (chars as f64 / chars_per_token.unwrap_or(CHARS_PER_TOKEN as f64) + 0.5) as u64
}

/// Divides `total` in proportion to `weights`, in place, so that the shares add up exactly.
pub fn share_out(total: u64, weights: &mut [&mut u64]) {
    let (mut left, mut weight_left) = (total, weights.iter().map(|weight| **weight).sum::<u64>());
    for weight in weights {
        let share =
            (u128::from(left) * u128::from(**weight) / u128::from(weight_left.max(1))) as u64;
        (left, weight_left) = (left - share, weight_left - **weight);
        **weight = share;
    }
}

/// A character is a Unicode scalar value.
pub fn chars(text: &str) -> u64 {
    text.chars().count() as u64
}
