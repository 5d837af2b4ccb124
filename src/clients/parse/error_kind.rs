//! Sorts an error into a class or a code. Nothing of its text leaves here.

/// As much of an error as says what kind it is.
pub const OPENING_BYTES: usize = 300;

const CLASSES: [(&str, &[&str]); 6] = [
    (
        "unavailable",
        &[
            "no such tool",
            "not connected",
            "connection closed",
            "connection refused",
            "econnrefused",
            "transport closed",
        ],
    ),
    ("timeout", &["timed out", "timeout", "deadline exceeded"]),
    (
        "auth",
        &[
            "unauthorized",
            "unauthenticated",
            "forbidden",
            "authentication",
            "re-authoriz",
            "token expired",
        ],
    ),
    ("rate limit", &["rate limit", "too many requests"]),
    (
        "invalid input",
        &[
            "validation",
            "invalid argument",
            "invalid param",
            "invalid input",
            "failed to parse function arguments",
        ],
    ),
    (
        "not found",
        &["not found", "does not exist", "no such file"],
    ),
];

/// `mcp -32602`, `http 404`, `timeout`… `None` for an error in the tool's own words.
pub fn of(error: &str) -> Option<String> {
    let error = error
        .chars()
        .take(OPENING_BYTES)
        .collect::<String>()
        .to_lowercase();
    let number_after = |words: &str, digits: usize| {
        let rest = error
            .split_once(words)?
            .1
            .trim_start_matches([' ', ':', '-']);
        let length = rest.bytes().take_while(u8::is_ascii_digit).count();
        (length == digits).then(|| &rest[..length])
    };
    let protocol = number_after("mcp error", 5).filter(|code| code.starts_with("32"));
    let mut statuses = ["http", "status code", "status"]
        .into_iter()
        .filter_map(|words| number_after(words, 3));
    let class = || {
        CLASSES
            .iter()
            .find(|(_, signs)| signs.iter().any(|sign| error.contains(sign)))
    };
    (protocol.map(|code| format!("mcp -{code}")))
        .or_else(|| {
            Some(format!(
                "http {}",
                statuses.find(|code| code.starts_with(['4', '5']))?
            ))
        })
        .or_else(|| class().map(|(class, _)| (*class).to_owned()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_class_or_a_code_is_given() {
        for (error, kind) in [
            ("MCP error -32602: bad value SECRET", Some("mcp -32602")),
            (
                "Caused by:\n    Mcp error: -32603: down",
                Some("mcp -32603"),
            ),
            ("Request failed with status code 429", Some("http 429")),
            ("The page Timed Out", Some("timeout")),
            ("status 123456 of row SECRET", None),
        ] {
            assert_eq!(super::of(error).as_deref(), kind, "{error}");
        }
    }
}
