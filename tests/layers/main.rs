//! The structure that docs/architecture.md describes.

mod imports;

use imports::{Module, Sources};
use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

/// A module may import only from those before it.
const LAYERS: [&[&str]; 15] = [
    &["files", "time", "text", "environment"],
    &["model"],
    &["cost"],
    &["clients"],
    &["settings"],
    &["db"],
    &["sync"],
    &["usage"],
    &["project"],
    &["advice"],
    &["apply"],
    &["answers"],
    &["render"],
    &["mcp"],
    &["cli"],
];

/// Besides `clients`: some models bear a client's name, and a command's example must name some client.
const MAY_NAME_CLIENTS: [&str; 3] = ["clients", "cost::prices", "cli::serve"];

fn layer(module: &str) -> usize {
    let found = LAYERS.iter().position(|layer| layer.contains(&module));
    found.unwrap_or_else(|| panic!("`{module}` is in no layer"))
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn no_import_points_back() {
    let imports = Sources::read(&root().join("src")).imports();
    assert!(
        imports.len() > 500,
        "only {} imports were found",
        imports.len()
    );
    let backwards = imports
        .iter()
        .filter(|(from, to)| layer(&from[0]) < layer(&to[0]));
    let backwards = Vec::from_iter(
        backwards.map(|(from, to)| format!("{} imports {}", from.join("::"), to.join("::"))),
    );
    assert!(backwards.is_empty(), "{backwards:#?}");
}

/// A module and the files inside it may use each other, so each of those directions is left out in turn.
#[test]
fn no_files_import_each_other_in_a_circle() {
    let (imports, mut circles) = (
        Sources::read(&root().join("src")).imports(),
        BTreeSet::new(),
    );
    for leaves_out_downward in [true, false] {
        let mut left = imports.clone();
        left.retain(|(from, to)| {
            if leaves_out_downward {
                !to.starts_with(from)
            } else {
                !from.starts_with(to)
            }
        });
        let reach = |start: &Module| {
            let (mut reached, mut to_visit) = (BTreeSet::new(), vec![start.clone()]);
            while let Some(module) = to_visit.pop() {
                let next = left
                    .iter()
                    .filter(|(from, _)| *from == module)
                    .map(|(_, to)| to);
                to_visit.extend(next.filter(|&to| reached.insert(to.clone())).cloned());
            }
            reached
        };
        let modules = BTreeSet::from_iter(left.iter().map(|(from, _)| from));
        let reached =
            BTreeMap::from_iter(modules.into_iter().map(|module| (module, reach(module))));
        for (module, others) in reached
            .iter()
            .filter(|(module, others)| others.contains(**module))
        {
            let leads_back =
                |other: &&Module| reached.get(other).is_some_and(|all| all.contains(*module));
            circles.insert(
                Vec::from_iter(
                    others
                        .iter()
                        .filter(leads_back)
                        .map(|other| other.join("::")),
                )
                .join(" "),
            );
        }
    }
    assert!(circles.is_empty(), "{circles:#?}");
}

#[test]
fn no_client_is_named_outside_its_folder() {
    let folders = fs::read_dir(root().join("src/clients"))
        .unwrap()
        .map(Result::unwrap);
    let is_a_client = |folder: &Path| {
        fs::read_to_string(folder.join("mod.rs")).is_ok_and(|code| code.contains("impl Client for"))
    };
    let clients = Vec::from_iter(
        folders
            .filter(|folder| is_a_client(&folder.path()))
            .map(|folder| folder.file_name().into_string().unwrap()),
    );
    assert!(clients.len() >= 3, "{clients:?}");

    let sources = Sources::read(&root().join("src"));
    let code = sources
        .words()
        .filter(|(module, _)| {
            !MAY_NAME_CLIENTS
                .iter()
                .any(|start| module.join("::").starts_with(start))
        })
        .map(|(module, word)| (module.join("::"), word));
    let files = ignore::WalkBuilder::new(root().join("src"))
        .add(root().join("migrations"))
        .build();
    let queries = files.map(|file| file.unwrap().into_path()).filter(|path| {
        path.extension().is_some_and(|kind| kind == "sql") && !path.ends_with("01-initial.sql")
    });
    let sql = queries.flat_map(|path| {
        let text = fs::read_to_string(&path).unwrap();
        Vec::from_iter(text.lines().map(|line| {
            (
                path.display().to_string(),
                line.split("--").next().unwrap().to_owned(),
            )
        }))
    });
    let named = Vec::from_iter(code.chain(sql).filter(|(_, text)| {
        clients
            .iter()
            .any(|client| text.to_lowercase().contains(client))
    }));
    assert!(named.is_empty(), "{named:#?}");
}
