//! Providers' spellings of a model id.

/// The id without its provider, region, date, revision and context-size suffix.
pub fn bare(model: &str) -> &str {
    let model = model.rsplit('/').next().unwrap_or(model);
    let model = model.split_once("anthropic.").map_or(model, |(_, id)| id);
    let model = model.split(['[', '@']).next().unwrap_or(model);
    let model = model.strip_suffix("-latest").unwrap_or(model);
    // Only Claude's ids carry a revision; elsewhere `-v3` may be the model itself.
    let revisions = ["-v0:0", "-v0"]
        .into_iter()
        .filter(|_| model.starts_with("claude-"));
    let model = without_suffix(model, revisions);
    without_suffix(model, ["-00000000", "-0000-00-00"])
}

/// Strips the first of `shapes` that ends `text`, where `0` stands for any digit.
fn without_suffix(text: &str, shapes: impl IntoIterator<Item = &'static str>) -> &str {
    let strip = |shape: &str| {
        let (stem, suffix) = text.split_at_checked(text.len().checked_sub(shape.len())?)?;
        let blurred = suffix
            .bytes()
            .map(|byte| if byte.is_ascii_digit() { b'0' } else { byte });
        blurred.eq(shape.bytes()).then_some(stem)
    };
    shapes.into_iter().find_map(strip).unwrap_or(text)
}
