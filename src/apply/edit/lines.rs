//! Deletes whole lines from a text file, and puts them back. Works on bytes, so any encoding
//! and line ending survives.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Context, Result};
use similar::{Algorithm, DiffOp};

use super::file::{CHANGED_MEANWHILE, split_bom};
use crate::model::Line;

pub fn delete(content: &[u8], doomed: &[Line]) -> Result<Vec<u8>> {
    let (bom, mut lines) = split(content);
    for Line { number, text } in doomed {
        let line = number.checked_sub(1).and_then(|index| lines.get_mut(index));
        let line = line.filter(|line| String::from_utf8_lossy(line).trim_end() == text.trim_end());
        *line.context(CHANGED_MEANWHILE)? = b"";
    }
    Ok([bom, &lines.concat()].concat())
}

/// Puts the lines `deleted` from `original` back into `current`, beside a neighbour they had.
pub fn reinsert(original: &[u8], deleted: &[usize], current: &[u8]) -> Result<Vec<u8>> {
    let (original, (bom, current)) = (split(original).1, split(current));
    let deleted: BTreeSet<_> = deleted.iter().collect();
    let mut kept = Vec::new();
    let mut runs_by_gap = BTreeMap::<usize, Vec<&[u8]>>::new();
    for (number, &line) in (1..).zip(&original) {
        match deleted.contains(&number) {
            true => runs_by_gap.entry(kept.len()).or_default().push(line),
            false => kept.push(line),
        }
    }
    let moved_to = surviving_positions(&kept, &current);
    let (had, has) = (counts(&original), counts(&current));
    let is_back = |line: &&[u8]| {
        let line = line.trim_ascii();
        line.is_empty() || has.get(line) >= had.get(line)
    };
    let mut merged = current.clone();
    for (gap, run) in runs_by_gap
        .into_iter()
        .rev()
        .filter(|(_, run)| !run.iter().all(is_back))
    {
        let above = gap
            .checked_sub(1)
            .and_then(|above| Some(moved_to.get(&above)? + 1));
        let at = above
            .or(moved_to.get(&gap).copied())
            .or(kept.is_empty().then_some(0));
        let at = at.context("the text around the deleted lines has been rewritten since")?;
        merged.splice(at..at, run);
    }
    Ok([bom, &join(&merged)].concat())
}

fn split(content: &[u8]) -> (&[u8], Vec<&[u8]>) {
    let (bom, text) = split_bom(content);
    (bom, text.split_inclusive(|&byte| byte == b'\n').collect())
}

/// Ends a line that used to be the last one before another follows it.
fn join(lines: &[&[u8]]) -> Vec<u8> {
    let crlf = lines.iter().any(|line| line.ends_with(b"\r\n"));
    let mut text = Vec::new();
    for line in lines {
        if text.last().is_some_and(|&last| last != b'\n') {
            text.extend(if crlf { &b"\r\n"[..] } else { b"\n" });
        }
        text.extend(*line);
    }
    text
}

fn trimmed<'a>(lines: &[&'a [u8]]) -> Vec<&'a [u8]> {
    lines.iter().map(|line| line.trim_ascii()).collect()
}

fn counts<'a>(lines: &[&'a [u8]]) -> HashMap<&'a [u8], usize> {
    let mut counts = HashMap::new();
    for line in trimmed(lines) {
        *counts.entry(line).or_default() += 1;
    }
    counts
}

/// Where each line of `old` that is still in `new` now stands.
fn surviving_positions(old: &[&[u8]], new: &[&[u8]]) -> HashMap<usize, usize> {
    similar::capture_diff_slices(Algorithm::Patience, &trimmed(old), &trimmed(new))
        .into_iter()
        .filter(|op| matches!(op, DiffOp::Equal { .. }))
        .flat_map(|op| op.old_range().zip(op.new_range()))
        .collect()
}
