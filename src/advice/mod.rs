//! What to change, and the evidence for it. Reads only.

mod analysis;
mod deferral;
mod evidence;
mod instructions;
mod item;
mod removal;
pub mod replays;
mod servers;
pub mod startup;
mod unused;
mod uses;
pub mod verdict;
pub mod waste;

pub use analysis::Analysis;
pub use evidence::{MIN_STARTS, Shortfall};
pub use item::{
    Advice, Basis, Change, DEFAULT_PERIOD, Kind, Request, Setting, Severity, apply_command,
};
pub use removal::{Removal, subjects};
