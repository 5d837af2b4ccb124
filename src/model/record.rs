//! What calls, responses and attachments have in common.

use super::{Key, Place};

/// Something that is stored once however often it is seen.
pub trait Record: Clone + PartialEq {
    fn key(&self) -> Key;
    fn place(&self) -> &Place;
    fn stamp(&mut self, parser_version: u32);
    /// Takes in another copy. The order of copies makes no difference.
    fn merge(&mut self, other: Self);

    /// `stored` with this reading's figures in place of its own, as a later statement. `None` if
    /// they agree, or if this reading shows only a part of the record.
    fn correct(&self, _stored: &Self) -> Option<Self> {
        None
    }
}
