//! A query's rows in a form that is short to compare.

use crate::home::Home;

impl Home {
    /// A query's rows as lines of values with commas between them.
    pub fn table(&self, sql: &str) -> Vec<String> {
        let csv = self.run(&["query", sql, "--format", "csv"]);
        csv.lines().skip(1).map(str::to_owned).collect()
    }
}
