//! Which file uses what another defines. Tests and comments do not count.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// Its names below the crate: `["db", "store"]`.
pub type Module = Vec<String>;

#[derive(Default)]
struct File {
    /// The paths that start at a module, with `use` lists spelt out.
    paths: Vec<Vec<String>>,
    /// Those of them that a `use` brings in, and whether it is there to pass the name on.
    uses: Vec<(Vec<String>, bool)>,
    /// Its identifiers and literals.
    words: Vec<String>,
}

pub struct Sources(BTreeMap<Module, File>);

impl Sources {
    pub fn read(src: &Path) -> Self {
        let mut files = BTreeMap::new();
        for entry in ignore::Walk::new(src).map(Result::unwrap) {
            let name = entry.path().strip_prefix(src).unwrap().with_extension("");
            let module = Vec::from_iter(
                name.iter()
                    .map(|part| part.to_str().unwrap().to_owned())
                    .filter(|part| part != "mod"),
            );
            let is_code = entry.path().extension().is_some_and(|kind| kind == "rs");
            if is_code
                && module != ["lib"]
                && module != ["main"]
                && !module.iter().any(|part| part.ends_with("tests"))
            {
                let mut file = File::default();
                file.scan(fs::read_to_string(entry.path()).unwrap().parse().unwrap());
                files.insert(module, file);
            }
        }
        Self(files)
    }

    pub fn words(&self) -> impl Iterator<Item = (&Module, String)> {
        self.0
            .iter()
            .flat_map(|(module, file)| file.words.iter().map(move |word| (module, word.clone())))
    }

    /// Each file with each other file that defines something it uses.
    pub fn imports(&self) -> BTreeSet<(Module, Module)> {
        let mut imports = BTreeSet::new();
        for (module, file) in &self.0 {
            let own_uses = file
                .uses
                .iter()
                .filter(|(_, is_passed_on)| !is_passed_on)
                .map(|(path, _)| path);
            for path in file.paths.iter().chain(own_uses) {
                // A module that is only named counts once something in it is used.
                if let Some((defining, true)) = self.resolve(module, path) {
                    imports.extend((defining != *module).then(|| (module.clone(), defining)));
                }
            }
        }
        imports
    }

    /// The file that a path leads to, and whether it names an item in that. `None` for another crate's.
    fn resolve(&self, from: &Module, path: &[String]) -> Option<(Module, bool)> {
        let mut at = from.clone();
        for (index, name) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            let mut uses = self.0.get(&at).into_iter().flat_map(|file| &file.uses);
            match name.as_str() {
                "crate" => at.clear(),
                "super" => _ = at.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => at = child,
                _ => {
                    return match uses.find(|(used, _)| {
                        used.len() > 1 && used.last() == Some(name) && used[0] != *name
                    }) {
                        Some((used, _)) => self.resolve(&at, &[used, &path[index + 1..]].concat()),
                        None => (index > 0).then_some((at, true)),
                    };
                }
            }
        }
        Some((at, false))
    }
}

impl File {
    fn scan(&mut self, code: TokenStream) {
        let tokens = Vec::from_iter(code);
        let (mut rest, mut is_public) = (&tokens[..], false);
        while let [token, after @ ..] = rest {
            rest = after;
            match token {
                TokenTree::Group(group)
                    if group.delimiter() == Delimiter::Bracket
                        && is_attribute(group.stream(), "doc =") => {}
                TokenTree::Group(group) if is_attribute(group.stream(), "cfg (test)") => {
                    let is_end = |token: &TokenTree| token.to_string().starts_with([';', '{']);
                    rest = &rest[rest.iter().position(is_end).map_or(0, |end| end + 1)..];
                }
                TokenTree::Group(group) => self.scan(group.stream()),
                TokenTree::Ident(word) if word == "use" => {
                    let end = rest
                        .iter()
                        .position(|token| token.to_string() == ";")
                        .unwrap_or(0);
                    self.uses.extend(
                        spelt_out(&rest[..end])
                            .into_iter()
                            .map(|path| (path, is_public)),
                    );
                    rest = &rest[end..];
                }
                TokenTree::Ident(word) => {
                    let mut path = vec![word.to_string()];
                    while let [
                        TokenTree::Punct(a),
                        TokenTree::Punct(b),
                        TokenTree::Ident(next),
                        after @ ..,
                    ] = rest
                        && (a.as_char(), b.as_char()) == (':', ':')
                    {
                        path.push(next.to_string());
                        rest = after;
                    }
                    is_public = path == ["pub"];
                    self.words.extend(path.clone());
                    self.paths.extend((path.len() > 1).then_some(path));
                }
                TokenTree::Literal(literal) => self.words.push(literal.to_string()),
                TokenTree::Punct(_) => is_public = false,
            }
        }
    }
}

fn is_attribute(inside: TokenStream, start: &str) -> bool {
    inside.to_string().starts_with(start)
}

/// The paths in what follows `use`.
fn spelt_out(tree: &[TokenTree]) -> Vec<Vec<String>> {
    let mut path = Vec::new();
    for token in tree {
        match token {
            TokenTree::Ident(word) if word == "as" => break,
            TokenTree::Ident(word) if word != "self" => path.push(word.to_string()),
            TokenTree::Group(list) => {
                let list = Vec::from_iter(list.stream());
                let branches = list
                    .split(|token| token.to_string() == ",")
                    .filter(|branch| !branch.is_empty());
                return branches
                    .flat_map(spelt_out)
                    .map(|end| [&path[..], &end].concat())
                    .collect();
            }
            _ => {}
        }
    }
    vec![path]
}
