//! Splits a shell command into words and operators, in one pass and without recursion.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    /// As typed, with its quotes and substitutions.
    Word(&'a str),
    Operator(&'a str),
    /// A quote or substitution that never ends.
    Unclosed,
}

impl<'a> Token<'a> {
    pub fn word(&self) -> Option<&'a str> {
        match self {
            Self::Word(word) => Some(word),
            _ => None,
        }
    }
}

/// Comments and the text of here-documents are left out.
pub fn tokens(mut rest: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut previous, mut heredoc_end) = (None, None);
    std::iter::from_fn(move || {
        let token;
        (token, rest) = first_token(skip_blanks(rest))?;
        match (previous.replace(token), token) {
            (Some(Token::Operator("<<")), Token::Word(end)) => {
                heredoc_end = Some(end.trim_matches(['-', '\'', '"', '\\']));
            }
            (_, Token::Operator("\n")) => {
                if let Some(end) = heredoc_end.take() {
                    let body = rest
                        .split_inclusive('\n')
                        .take_while(|line| line.trim() != end);
                    rest = &rest[body.map(str::len).sum()..];
                }
            }
            _ => {}
        }
        Some(token)
    })
}

fn skip_blanks(mut text: &str) -> &str {
    while let Some(rest) = text.strip_prefix([' ', '\t']).or(text.strip_prefix("\\\n")) {
        text = rest;
    }
    match text.starts_with('#') {
        true => text.trim_start_matches(|c| c != '\n'),
        false => text,
    }
}

fn first_token(text: &str) -> Option<(Token<'_>, &str)> {
    let operator_length = match text.as_bytes() {
        [] => return None,
        [b'2', b'>', b'&', ..] | [b'<', b'<', b'<', ..] => 3,
        [b'2', b'>', ..] | [b'<', b'<', ..] | [b'&', b'&', ..] | [b'|', b'|', ..] => 2,
        [byte, ..] if is_operator(*byte) => 1,
        _ => {
            let word = word_length(text.as_bytes()).map(|length| text.split_at(length));
            return Some(word.map_or((Token::Unclosed, ""), |(word, rest)| {
                (Token::Word(word), rest)
            }));
        }
    };
    let (operator, rest) = text.split_at(operator_length);
    Some((Token::Operator(operator), rest))
}

fn is_operator(byte: u8) -> bool {
    b"|&;<>()\n".contains(&byte)
}

fn word_length(text: &[u8]) -> Option<usize> {
    // What ends each open quote or substitution, innermost last.
    let mut closers = Vec::new();
    let mut bytes = text.iter().copied().enumerate().peekable();
    while let Some((at, byte)) = bytes.next() {
        match (closers.last().copied(), byte) {
            (Some(closer), _) if byte == closer => _ = closers.pop(),
            (Some(b'\''), _) => {}
            (_, b'\\') => _ = bytes.next(),
            (_, b'$') => match bytes.next_if(|(_, next)| b"({".contains(next)) {
                Some((_, b'(')) => closers.push(b')'),
                Some(_) => closers.push(b'}'),
                None => {}
            },
            (_, b'`') => closers.push(byte),
            (Some(b'"'), _) => {}
            (_, b'\'' | b'"') => closers.push(byte),
            (Some(b')'), b'(') => closers.push(b')'),
            (None, _) if matches!(byte, b' ' | b'\t') || is_operator(byte) => return Some(at),
            _ => {}
        }
    }
    closers.is_empty().then_some(text.len())
}
