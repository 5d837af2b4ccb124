//! The stores in `fixtures`, some that the tests build, and those in `FUZZ_SEEDS` if that names a further folder.

use crate::{home::Home, stored::fixture};
use serde_json::json;
use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
};

/// Larger ones would make for few rounds.
const MAX_BYTES: u64 = 400_000;

pub struct Seed {
    /// With the two folders above it, by which some clients know their stores.
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Every client that the program reads, with the stores that a sync finds to be its.
pub fn by_client() -> BTreeMap<String, Vec<Seed>> {
    let home = Home::new();
    // Copies, since reading a store that is a database may make files beside it.
    for (number, folder) in [fixture("")]
        .into_iter()
        .chain(env::var_os("FUZZ_SEEDS").map(PathBuf::from))
        .enumerate()
    {
        crate::home::copy_tree(&folder, &home.path.join(format!("seeds/{number}")));
    }
    crate::history_restated::put_samples(&home, "seeds/built");
    home.configure(format!("roots = {}", json!([home.path.join("seeds")])));
    let sql = format!(
        "SELECT c.id AS client, path FROM clients c LEFT JOIN (
             SELECT client, path FROM cursors JOIN sync_state ON id = file WHERE size <= {MAX_BYTES}) ON client = c.id ORDER BY path"
    );
    let mut seeds: BTreeMap<String, Vec<Seed>> = BTreeMap::new();
    for row in home.query(&sql).as_array().unwrap() {
        let of_client = seeds
            .entry(row["client"].as_str().unwrap().to_owned())
            .or_default();
        of_client.extend(
            row["path"]
                .as_str()
                .map(|path| seed(&home.path.join(&path["~/".len()..]))),
        );
    }
    seeds
}

fn seed(path: &Path) -> Seed {
    let name = path.strip_prefix(path.ancestors().nth(3).unwrap()).unwrap();
    Seed {
        name: name.display().to_string(),
        bytes: fs::read(path).unwrap(),
    }
}
