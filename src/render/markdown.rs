//! A page as Markdown, with every column and exact figures.

use super::{
    escape::{self, markdown},
    page::{Block, Content, Page, Table, Weight},
};

const CHART_WIDTH: usize = 80;

pub fn render(page: &Page) -> String {
    let title = (!page.title.is_empty()).then(|| format!("# {}\n", markdown(&page.title)));
    let blocks: Vec<_> = title
        .into_iter()
        .chain(page.blocks.iter().map(block))
        .collect();
    blocks.join("\n")
}

fn block(block: &Block) -> String {
    match block {
        Block::Heading(text) => format!("## {}\n", markdown(text)),
        Block::Paragraph(text) | Block::Note(text) => prose(text) + "\n",
        Block::Facts(facts) => (facts.iter())
            .map(|(label, value)| format!("- **{label}:** {}\n", markdown(&value.exact)))
            .collect(),
        Block::List(items) => (items.iter())
            .map(|item| format!("- {}\n", prose(item)))
            .collect(),
        Block::Rankings(rankings) => (rankings.iter())
            .map(|(label, items)| format!("- **{label}:** {}\n", markdown(&items.join(", "))))
            .collect(),
        Block::Table(content) => table(content),
        Block::Chart(chart) => self::block(&Block::Code(
            chart.lines(CHART_WIDTH, Default::default()).join("\n"),
        )),
        Block::Steps(steps) => format!("## Next\n\n{}", self::block(&Block::List(steps.clone()))),
        Block::Code(text) => {
            // A fence longer than any run of backticks inside cannot be closed early.
            let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
            let fence = "`".repeat(longest.max(2) + 1);
            format!("{fence}\n{}\n{fence}\n", escape::lines(text.trim_end()))
        }
    }
}

/// What stands between backticks becomes code, in which nothing is markup.
fn prose(text: &str) -> String {
    let parts: Vec<_> = text.split('`').collect();
    // A lone backtick, or two together, would leave a span's text outside it.
    if parts.len() % 2 == 0 || text.contains("``") {
        return markdown(text);
    }
    let part = |(at, part): (usize, &str)| match at % 2 {
        0 => markdown(part),
        _ => format!("`{}`", escape::plain(part)),
    };
    parts.into_iter().enumerate().map(part).collect()
}

fn table(table: &Table) -> String {
    let shown = || {
        table
            .columns
            .iter()
            .enumerate()
            .filter(|(_, column)| column.content != Content::Bar)
    };
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let mut text = line(shown().map(|(_, column)| markdown(&column.title)).collect());
    let alignment = |content| {
        if content == Content::Number {
            "---:"
        } else {
            "---"
        }
    };
    text += &line(
        shown()
            .map(|(_, column)| alignment(column.content).to_owned())
            .collect(),
    );
    for (weight, cells) in &table.rows {
        let cell = |(at, _): (usize, _)| {
            let text = markdown(&cells[at].exact);
            match (at, weight) {
                (0, Weight::Strong) => format!("**{text}**"),
                (0, Weight::Nested) => format!("↳ {text}"),
                _ => text,
            }
        };
        text += &line(shown().map(cell).collect());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::prose;

    #[test]
    fn only_whole_spans_become_code() {
        assert_eq!(prose("Run `a <b>` on <c>."), r"Run `a <b>` on \<c\>.");
        assert_eq!(prose("a ` <b>"), r"a \` \<b\>");
        assert_eq!(prose("`a``<b>`"), r"\`a\`\`\<b\>\`");
    }
}
