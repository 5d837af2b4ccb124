//! Paths as transcripts give them, which may be those of another system.

const MAX_PATH_BYTES: usize = 4096;

/// One spelling for a path from any system: `c:\x\` and `\\?\C:\x` are `C:/x`.
pub fn normalise(path: &str) -> String {
    let mut path = match path.strip_prefix(r"\\?\") {
        Some(rest) => rest
            .strip_prefix("UNC")
            .map_or(rest.to_owned(), |share| format!(r"\{share}")),
        None => path.to_owned(),
    };
    if let [b'a'..=b'z' | b'A'..=b'Z', b':', ..] | [b'\\', b'\\', ..] = path.as_bytes() {
        path = path.replace('\\', "/");
        path[..1].make_ascii_uppercase();
    }
    while path.len() > 1 && path.ends_with('/') {
        path.pop();
    }
    path
}

/// Whether `text` is a file's path rather than a URL, which can hold a password or a signature, or
/// some other text that the model gave in place of one.
pub fn is_path(text: &str) -> bool {
    let has_scheme = |part: &str| {
        ["data:", "mailto:", "blob:"]
            .iter()
            .any(|it| part.starts_with(it))
    };
    let has_login = |part: &str| {
        part.split_once('@')
            .is_some_and(|(user, _)| user.contains(':'))
    };
    let has_query = text
        .split_once('?')
        .is_some_and(|(_, query)| query.contains('='));
    let is_address = text.contains(':')
        && (text.contains("://")
            || text
                .split(['/', '\\'])
                .any(|part| has_scheme(part) || has_login(part)));
    (1..=MAX_PATH_BYTES).contains(&text.len())
        && !text.contains(char::is_control)
        && !has_query
        && !is_address
}

/// A file's full path without `.` or `..`, given the directory that it was named in. `None` if it
/// is no path.
pub fn resolve(file: &str, directory: Option<&str>) -> Option<String> {
    let file = is_path(file).then(|| normalise(file))?;
    let is_absolute = matches!(file.as_bytes(), [b'/' | b'~', ..] | [_, b':', ..]);
    let full = match directory {
        Some(directory) if !is_absolute => normalise(&format!(
            "{}/{file}",
            normalise(directory).trim_end_matches('/')
        )),
        _ => file,
    };
    if !full.split('/').any(|part| matches!(part, "." | "..")) {
        return Some(full);
    }
    let mut parts: Vec<&str> = Vec::new();
    for part in full.split('/') {
        match (part, parts.last()) {
            (".", _) | ("..", Some(&"")) => {}
            ("..", Some(&last)) if last != ".." && last != "~" => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// The path itself, then each folder above it.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    let above = path.rmatch_indices('/').map(|(at, _)| &path[..at.max(1)]);
    std::iter::once(path).chain(above)
}

/// Whether `inner` is `outer` or lies below it.
pub fn is_within(inner: &str, outer: &str) -> bool {
    ancestors(inner).any(|folder| folder == outer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling() {
        assert_eq!(normalise(r"c:\code\app\"), "C:/code/app");
        assert_eq!(normalise(r"\\?\C:\code"), "C:/code");
        assert_eq!(normalise(r"\\?\UNC\host\share"), "//host/share");
        for file in [
            "./src/a.rs",
            "../app/src/a.rs",
            "/app/x/../src/a.rs",
            r"/../app/src/a.rs",
        ] {
            assert_eq!(resolve(file, Some("/app/")).unwrap(), "/app/src/a.rs");
        }
    }

    #[test]
    fn a_url_is_no_path() {
        for url in [
            "https://host/k",
            "host/k?signature=s",
            "me:pw@host/f",
            "data:text/plain,x",
            "two\nlines",
        ] {
            assert_eq!(resolve(url, Some("/app")), None, "{url}");
        }
        for path in ["node_modules/@scope/a.js", "what?.md", r"C:\icons\a@2x.png"] {
            assert!(is_path(path), "{path}");
        }
    }
}
