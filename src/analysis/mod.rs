//! One function per question, each returning a serialisable answer.

pub mod compression;
