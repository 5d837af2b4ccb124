//! Sizes in characters and estimated tokens.

/// The estimate behind every `_est` figure: four characters a token, rounded up.
pub fn estimate_tokens(chars: u64) -> u64 {
    chars.div_ceil(4)
}
