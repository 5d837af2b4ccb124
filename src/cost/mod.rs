//! Dated prices, and what each part of a conversation cost. Nothing here touches the database.

mod block;
mod calls;
mod causes;
mod ledger;
pub mod prices;
mod rebuild;
pub mod replay;
mod request;
mod spend;
#[cfg(test)]
mod tests;

pub use block::{AttachmentCost, AttachmentSize, ListingSize};
pub use calls::{CallCost, CallSize, Context, ToolTotal};
pub use causes::Cause;
pub use ledger::{Entries, Ledger, Stretch, ThreadBlock};
pub use rebuild::{Rebuild, RebuildCause};
pub use request::{Request, bill, prompt_cost};
pub use spend::Spend;

/// Raise this when the ledger changes: all of history is then costed again.
pub const LEDGER_VERSION: i64 = 2;

/// The sum of what is known, and unknown if nothing is.
pub fn add_known<T: std::ops::Add<Output = T>>(sum: Option<T>, part: Option<T>) -> Option<T> {
    sum.into_iter().chain(part).reduce(T::add)
}
