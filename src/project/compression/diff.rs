//! A unified diff that can only show deletions.

use similar::DiffOp;

const CONTEXT_LINES: usize = 2;
const MAX_LINES: usize = 200;

/// The diff, and whether it was cut short.
pub fn deletions(name: &str, lines: &[&str], deleted: &[bool]) -> (String, bool) {
    if !deleted.contains(&true) {
        return (String::new(), false);
    }
    let mut diff = vec![format!("--- {name}"), format!("+++ {name}")];
    for hunk in similar::group_diff_ops(operations(deleted), CONTEXT_LINES) {
        diff.push(similar::udiff::UnifiedHunkHeader::new(&hunk).to_string());
        for index in hunk.iter().flat_map(DiffOp::old_range) {
            diff.push(format!(
                "{}{}",
                if deleted[index] { '-' } else { ' ' },
                lines[index]
            ));
        }
    }
    let is_cut = diff.len() > MAX_LINES;
    diff.truncate(MAX_LINES);
    (diff.join("\n") + "\n", is_cut)
}

fn operations(deleted: &[bool]) -> Vec<DiffOp> {
    let (mut old_index, mut new_index) = (0, 0);
    let runs = deleted.chunk_by(|a, b| a == b).map(|run| {
        let operation = match run[0] {
            true => DiffOp::Delete {
                old_index,
                old_len: run.len(),
                new_index,
            },
            false => DiffOp::Equal {
                old_index,
                new_index,
                len: run.len(),
            },
        };
        (old_index, new_index) = (operation.old_range().end, operation.new_range().end);
        operation
    });
    runs.collect()
}
