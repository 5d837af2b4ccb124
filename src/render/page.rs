//! An answer laid out for people, before it is fitted to a terminal or written as Markdown.

pub use super::chart::Chart;

pub struct Page {
    pub(super) title: String,
    pub(super) blocks: Vec<Block>,
}

pub(super) enum Block {
    Heading(String),
    Paragraph(String),
    /// Small print: methods and caveats.
    Note(String),
    Facts(Vec<(&'static str, Cell)>),
    List(Vec<String>),
    /// A line for each label, with as many of its items as fit.
    Rankings(Vec<(&'static str, Vec<String>)>),
    Table(Table),
    Chart(Chart),
    /// What to do next.
    Steps(Vec<String>),
    /// Commands and diffs, which are never wrapped or cut.
    Code(String),
}

impl Page {
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            blocks: Vec::new(),
        }
    }

    /// A page of one sentence, with no title.
    pub fn line(text: impl Into<String>) -> Self {
        let mut page = Self::new("");
        page.paragraph(text);
        page
    }

    pub fn heading(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Heading(text.into()));
    }

    pub fn paragraph(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Paragraph(text.into()));
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Note(text.into()));
    }

    pub fn facts(&mut self, facts: impl IntoIterator<Item = (&'static str, Cell)>) {
        self.blocks.push(Block::Facts(facts.into_iter().collect()));
    }

    pub fn list(&mut self, items: impl IntoIterator<Item = String>) {
        self.blocks.push(Block::List(items.into_iter().collect()));
    }

    /// Leaves out the labels that have no items.
    pub fn rankings(&mut self, rankings: impl IntoIterator<Item = (&'static str, Vec<String>)>) {
        let rankings = Vec::from_iter(rankings.into_iter().filter(|(_, items)| !items.is_empty()));
        if !rankings.is_empty() {
            self.blocks.push(Block::Rankings(rankings));
        }
    }

    pub fn chart(&mut self, chart: Chart) {
        self.blocks.push(Block::Chart(chart));
    }

    pub fn next_steps(&mut self, steps: impl IntoIterator<Item = String>) {
        let steps = Vec::from_iter(steps);
        if !steps.is_empty() {
            self.blocks.push(Block::Steps(steps));
        }
    }

    pub fn code(&mut self, text: impl Into<String>) {
        self.blocks.push(Block::Code(text.into()));
    }

    /// Adds the table, unless it has no rows.
    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.blocks.push(Block::Table(table));
        }
    }

    /// Adds the table under a heading, unless it has no rows.
    pub fn section(&mut self, heading: impl Into<String>, table: Table) {
        if !table.rows.is_empty() {
            self.heading(heading);
            self.table(table);
        }
    }
}

/// A value, short for a terminal and exact for Markdown.
#[derive(Clone, Default)]
pub struct Cell {
    pub(super) short: String,
    pub(super) exact: String,
}

impl Cell {
    pub fn new(short: impl Into<String>, exact: impl Into<String>) -> Self {
        Self {
            short: short.into(),
            exact: exact.into(),
        }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::new(text, text)
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::new(text.clone(), text)
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.short)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Text,
    Number,
    /// Cut when nothing else makes the table fit.
    Name,
    /// Wrapped to fit.
    Remark,
    /// Left out of Markdown.
    Bar,
}

pub struct Column {
    pub(super) title: String,
    pub(super) content: Content,
    /// In a narrow terminal the highest goes first; 0 always stays.
    pub(super) dispensability: u8,
    /// Whether its cells then go beneath their rows, instead of being left out.
    pub(super) moves_beneath: bool,
}

/// A column, with the way to its cell.
pub struct Field<'a, T> {
    column: Column,
    cell: Box<dyn Fn(&T) -> Cell + 'a>,
}

impl Column {
    pub fn with<'a, T>(self, cell: impl Fn(&T) -> Cell + 'a) -> Field<'a, T> {
        Field {
            column: self,
            cell: Box::new(cell),
        }
    }

    pub fn text(title: &str) -> Self {
        Self::new(title, Content::Text)
    }

    pub fn number(title: &str) -> Self {
        Self::new(title, Content::Number)
    }

    /// A name or a path, which may be long.
    pub fn name(title: &str) -> Self {
        Self::new(title, Content::Name)
    }

    /// A few words. It must be the last column.
    pub fn remark(title: &str) -> Self {
        Self::new(title, Content::Remark)
    }

    pub fn bar() -> Self {
        Self::new("", Content::Bar)
    }

    /// For a last column that must stay whole: a narrow terminal shows it beneath each row.
    pub fn or_beneath(self) -> Self {
        Self {
            moves_beneath: true,
            ..self.optional(u8::MAX)
        }
    }

    /// Lets a narrow terminal leave the column out. Those with the highest `rank` go first.
    pub fn optional(self, rank: u8) -> Self {
        Self {
            dispensability: rank,
            ..self
        }
    }

    fn new(title: &str, content: Content) -> Self {
        Self {
            title: title.to_owned(),
            content,
            dispensability: 0,
            moves_beneath: false,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Weight {
    Normal,
    Strong,
    Nested,
}

pub struct Table {
    pub(super) columns: Vec<Column>,
    pub(super) rows: Vec<(Weight, Vec<Cell>)>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        Self {
            columns: columns.into_iter().collect(),
            rows: Vec::new(),
        }
    }

    /// A row for each item, from columns that each make their own cell.
    pub fn of<T>(fields: Vec<Field<T>>, items: impl IntoIterator<Item = T>) -> Self {
        Self::grouped(fields, items.into_iter().map(|item| (Weight::Normal, item)))
    }

    pub fn grouped<T>(fields: Vec<Field<T>>, items: impl IntoIterator<Item = (Weight, T)>) -> Self {
        let cells = |item: T| fields.iter().map(|field| (field.cell)(&item)).collect();
        let rows = items
            .into_iter()
            .map(|(weight, item)| (weight, cells(item)))
            .collect();
        Self {
            columns: fields.into_iter().map(|field| field.column).collect(),
            rows,
        }
    }

    /// Says in the first title that the rows are only some of `all`.
    pub fn out_of(mut self, all: usize) -> Self {
        if let Some(first) = self.columns.first_mut().filter(|_| self.rows.len() < all) {
            first.title += &format!(" ({} of {all})", self.rows.len());
        }
        self
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.push(Weight::Normal, cells);
    }

    /// A total, or the head of a group.
    pub fn strong_row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.push(Weight::Strong, cells);
    }

    /// A member of the group above.
    pub fn nested_row(&mut self, cells: impl IntoIterator<Item = Cell>) {
        self.push(Weight::Nested, cells);
    }

    fn push(&mut self, weight: Weight, cells: impl IntoIterator<Item = Cell>) {
        let mut cells: Vec<_> = cells.into_iter().collect();
        cells.resize(self.columns.len(), Cell::default());
        self.rows.push((weight, cells));
    }
}
