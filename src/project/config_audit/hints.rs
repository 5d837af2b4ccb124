//! What a stale path or name may have meant. No hint is better than an unrelated one.

use crate::project::walk;
use std::path::Path;

/// So many files have these names that two of them need have nothing in common.
const COMMON_STEMS: &str = "__init__ app base client common config constants data helpers index \
    init lib main mod models package page readme route routes schema server settings setup skill \
    test tests types util utils";

/// The one file of `namesakes` that `path` has become, by a move or a change of language.
pub fn moved_to<'a>(path: &str, namesakes: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let path = Path::new(path.trim_start_matches("./"));
    let stem = path.file_stem()?.to_string_lossy().to_lowercase();
    let is_distinctive = !COMMON_STEMS.split(' ').any(|common| common == stem);
    let folder_name = |path: &Path| path.parent()?.file_name().map(ToOwned::to_owned);
    let remoteness = |known: &Path| match known.file_name() == path.file_name() {
        true if folder_name(known) == folder_name(path) => Some(1),
        true => is_distinctive.then_some(2),
        false => {
            (known.parent() == path.parent() && walk::is_source(known) && walk::is_source(path))
                .then_some(0)
        }
    };
    only_nearest(namesakes.filter_map(|known| Some((remoteness(known.as_ref())?, known))))
}

/// The one name of `known` that differs from `name` only by a plural, a tense or a slip of the hand.
pub fn respelled<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let own = words(name);
    let is_related = |known: &&str| {
        known.as_bytes().first() == name.as_bytes().first()
            && known.len().abs_diff(name.len()) <= 3
            && *known != name
            && {
                let theirs = words(known);
                own.len() == theirs.len()
                    && own
                        .iter()
                        .zip(theirs)
                        .all(|(own, theirs)| is_same_word(own, theirs))
            }
    };
    let related = known.into_iter().filter(is_related);
    only_nearest(related.map(|known| (strsim::osa_distance(name, known), known)))
}

fn only_nearest<'a>(candidates: impl Iterator<Item = (usize, &'a str)>) -> Option<&'a str> {
    let mut candidates: Vec<_> = candidates.collect();
    candidates.sort_unstable();
    candidates.dedup();
    match candidates[..] {
        [(first, _), (second, _), ..] if first == second => None,
        _ => Some(candidates.first()?.1),
    }
}

/// Each word keeps its case and its separator, so another language's style is another name.
fn words(name: &str) -> Vec<&str> {
    let starts = name
        .match_indices(|c: char| !c.is_lowercase())
        .map(|(at, _)| at);
    let bounds: Vec<_> = [0].into_iter().chain(starts).chain([name.len()]).collect();
    bounds
        .windows(2)
        .map(|pair| &name[pair[0]..pair[1]])
        .collect()
}

fn is_same_word(one: &str, other: &str) -> bool {
    fn stem(word: &str) -> &str {
        let endings = ["ies", "ing", "es", "ed", "s", "e", "y"];
        endings
            .iter()
            .find_map(|ending| word.strip_suffix(ending))
            .unwrap_or(word)
    }
    let is_slip = one.len().max(other.len()) > 5
        && one.as_bytes().first() == other.as_bytes().first()
        && strsim::osa_distance(one, other) == 1;
    stem(one) == stem(other) || is_slip
}
