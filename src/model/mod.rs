//! What every client's transcripts are turned into.
//!
//! A record can be seen many times: on several lines, in a fork, in a later sync, on another
//! machine. Each kind has a `merge` that gives the same result in any order, and all of those
//! cases go through it.

mod attachment;
mod call;
mod client;
mod config;
mod edit;
mod events;
mod key;
mod money;
pub mod names;
pub mod paths;
mod place;
mod record;
mod response;
mod session;
pub mod size;
mod tier;

pub use attachment::{Attachment, Item, ItemKind};
pub use call::{Action, Call, CallInput, CallResult, Outcome};
pub use client::{ClientId, ClientInfo};
pub use config::{ConfigEntry, ConfigScope, ConfigState};
pub use edit::{Change, Edit, Line};
pub use events::{Events, Reading, Unique};
pub use key::Key;
pub use money::Money;
pub use place::{Place, Thread};
pub use record::Record;
pub use response::{Changes, Response, ResponseKind, Usage};
pub use session::{ClientTotal, Project, Session};
pub use tier::Tier;
