//! What to change, and the evidence for it. Reads only.

pub mod startup;
pub mod waste;
