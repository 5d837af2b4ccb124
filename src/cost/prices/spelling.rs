//! How gateways and clouds spell a model's id.

/// Model vendors, as Bedrock writes them before an id.
const BEDROCK_MAKERS: [&str; 10] = [
    "anthropic",
    "openai",
    "google",
    "deepseek",
    "minimax",
    "mistral",
    "moonshot",
    "moonshotai",
    "qwen",
    "zai",
];

/// A logged id without its provider and its bracketed or `@` suffix.
pub struct Spelling {
    key: String,
    /// Served by Bedrock through anything but a global profile.
    pub is_regional: bool,
}

/// What gateways put before a maker's id, and the ways of routing that they put after it.
const PREFIXES: [&str; 2] = ["databricks-", "anthropic--"];
const ROUTES: [&str; 5] = [":nitro", ":floor", ":thinking", ":beta", ":exacto"];
const CLAUDE_FAMILIES: [&str; 3] = ["opus", "sonnet", "haiku"];

/// The form in which ids are compared: `GPT-5.5` is `gpt-5-5`, and `claude-4.5-opus` is `claude-opus-4-5`.
pub fn key(id: &str) -> String {
    let id = id.to_lowercase().replace('.', "-");
    let mut words = Vec::from_iter(id.split('-'));
    let family = words.iter().position(|word| CLAUDE_FAMILIES.contains(word));
    // Up to version 3, the maker too puts the family last.
    if let (["claude", version, ..], Some(at @ (2 | 3))) = (&words[..], family)
        && version.parse::<u8>().is_ok_and(|version| version > 3)
    {
        words[1..=at].rotate_right(1);
    }
    words.join("-")
}

impl Spelling {
    pub fn new(logged: &str) -> Self {
        let logged = logged.to_lowercase();
        let id = logged.rsplit('/').next().unwrap_or_default();
        let id = id.split(['[', '@']).next().unwrap_or_default();
        let id = PREFIXES
            .iter()
            .find_map(|prefix| id.strip_prefix(prefix))
            .unwrap_or(id);
        let id = ROUTES
            .iter()
            .find_map(|route| id.strip_suffix(route))
            .unwrap_or(id);
        let after_maker = |id| {
            let (maker, id) = str::split_once(id, '.')?;
            BEDROCK_MAKERS.contains(&maker).then_some(id)
        };
        let on_bedrock = after_maker(id).map(|id| (id, true)).or_else(|| {
            let (region, id) = id.split_once('.')?;
            Some((after_maker(id)?, region != "global"))
        });
        let (id, is_regional) = on_bedrock.unwrap_or((id, false));
        Self {
            key: key(id),
            is_regional,
        }
    }

    /// The keys to look for, most exact first: a snapshot may have a price of its own.
    pub fn keys(&self) -> Vec<&str> {
        // Elsewhere than in Claude's ids, `-v3` or `-1m` may be the model itself.
        let claude: &[&str] = if self.key.starts_with("claude-") {
            &["-v#:#", "-v#", "-1m"]
        } else {
            &[]
        };
        let mut keys = vec![self.key.as_str()];
        for shapes in [
            &["-latest", "-customtools"],
            claude,
            &["-########", "-####-##-##"],
        ] {
            let last = keys[keys.len() - 1];
            keys.extend(shapes.iter().find_map(|shape| strip_shape(last, shape)));
        }
        keys
    }
}

/// Strips a suffix in which `#` stands for any digit.
fn strip_shape<'a>(text: &'a str, shape: &str) -> Option<&'a str> {
    let (stem, suffix) = text.split_at_checked(text.len().checked_sub(shape.len())?)?;
    let fits = |(byte, wanted): (u8, u8)| match wanted {
        b'#' => byte.is_ascii_digit(),
        _ => byte == wanted,
    };
    suffix.bytes().zip(shape.bytes()).all(fits).then_some(stem)
}
