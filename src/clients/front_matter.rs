//! The YAML between the `---` lines that open a Markdown file.

use serde_json::Value;

pub struct FrontMatter<'a> {
    lines: Vec<&'a str>,
    /// Parsed on first need. `None` unless all of it is a YAML mapping.
    strict: std::cell::OnceCell<Option<Value>>,
}

impl<'a> FrontMatter<'a> {
    /// Empty if the text has none.
    pub fn of(text: &'a str) -> Self {
        let is_fence = |line: &&str| line.trim_end() == "---";
        let mut lines = text.trim_start().lines();
        Self {
            lines: match lines.next().filter(is_fence) {
                Some(_) => lines.take_while(|line| !is_fence(line)).collect(),
                None => Vec::new(),
            },
            strict: Default::default(),
        }
    }

    /// A key's values. Clients accept much that is not YAML, such as a description with `: ` in it.
    /// There, each place where the key stands is read alone, and is its own text if that fails too.
    pub fn get(&self, key: &str) -> Vec<Value> {
        if !self.lines.iter().any(|line| line.contains(key)) {
            return Vec::new();
        }
        let strict = self.strict.get_or_init(|| parse(&self.lines.join("\n")));
        if let Some(all) = strict {
            return Vec::from_iter(all.get(key).cloned());
        }
        let entries = (0..self.lines.len()).filter_map(|at| entry(key, &self.lines[at..]));
        let value = |text: String| match parse(&format!("{key}: {text}")) {
            Some(mut one) => one[key].take(),
            None => Value::String(text.trim().to_owned()),
        };
        entries.map(value).collect()
    }
}

fn parse(yaml: &str) -> Option<Value> {
    serde_saphyr::from_str(yaml).ok().filter(Value::is_object)
}

/// What follows `key:`, if the first line starts so, down to the next key that is no deeper.
fn entry(key: &str, lines: &[&str]) -> Option<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (first, rest) = lines.split_first()?;
    let inline = first.trim_start().strip_prefix(key)?.strip_prefix(':')?;
    let continues = |line: &&&str| {
        indent(line) > indent(first) || !line.trim_start().starts_with(char::is_alphabetic)
    };
    let lines = [&inline]
        .into_iter()
        .chain(rest.iter().take_while(continues));
    Some(Vec::from_iter(lines.copied()).join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn skills(yaml: &str) -> Vec<Value> {
        FrontMatter::of(&format!("---\r\n{yaml}\n---\nskills: body")).get("skills")
    }

    #[test]
    fn a_key_is_found_beside_lines_that_are_not_yaml() {
        for yaml in [
            "skills: [\"pdf\", 'p:x'] # why",
            "all: &all\n  - pdf\n\n  - p:x\nskills: *all",
            "description: Use it: now\nskills:\n- pdf\n- p:x\nmodel: m",
            "description: \"open\n skills: [pdf, 'p:x']",
        ] {
            assert_eq!(skills(yaml), [json!(["pdf", "p:x"])], "{yaml}");
        }
        assert_eq!(skills("skills: [pdf, p:x\nmodel: m"), ["[pdf, p:x"]);
        assert_eq!(skills("skills: a\nskills: b"), ["a", "b"]);
        assert!(skills("description: |\n  skills: none").is_empty());
    }

    #[test]
    fn nesting_and_aliases_without_end_are_only_text() {
        let deep = "[".repeat(100_000);
        assert_eq!(skills(&format!("skills: {deep}")), [deep]);
        let doubling = (0..60).map(|n| format!("a{}: &a{0} [*a{n}, *a{n}]\n", n + 1));
        let bomb = format!("a0: &a0 x\n{}skills: *a60", String::from_iter(doubling));
        assert_eq!(skills(&bomb), ["*a60"]);
    }
}
