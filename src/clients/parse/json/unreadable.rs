//! Why a line was skipped.

use jiter::JiterError;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
pub enum Unreadable {
    #[strum(to_string = "not a JSON object")]
    NotJson,
    #[strum(to_string = "nested deeper than 200 levels")]
    TooDeep,
    #[strum(to_string = "longer than 256 MiB")]
    TooLong,
    #[strum(to_string = "saved as UTF-16, not UTF-8")]
    Utf16,
    #[strum(to_string = "lines end in CR, not LF")]
    CarriageReturns,
    #[strum(to_string = "its time is not between 2020 and 2099")]
    BadTime,
    #[strum(to_string = "not in the format of any coding agent that this release reads")]
    UnknownFormat,
    #[strum(to_string = "a fault in mcp-usage stopped the reading; please report it")]
    Fault,
}

impl Unreadable {
    /// What shows in a line that failed, if it comes of how its file was saved.
    pub fn saved_wrongly(line: &[u8]) -> Option<Self> {
        match line {
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] | [b'{', 0, b'"', 0, ..] => Some(Self::Utf16),
            _ => memchr::memmem::find(line, b"}\r{").map(|_| Self::CarriageReturns),
        }
    }
}

impl From<JiterError> for Unreadable {
    fn from(_: JiterError) -> Self {
        Self::NotJson
    }
}
