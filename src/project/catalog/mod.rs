//! What is known about packages and tooling by name: the bundled `catalog.toml` and the user's.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::manifest::Ecosystem;
use crate::text::{self, toml_error_line};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Catalog {
    #[serde(default)]
    pub servers: ServerKinds,
    #[serde(default)]
    pub tools: ToolKinds,
    #[serde(default, rename = "technology")]
    technologies: BTreeMap<String, Technology>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerKinds {
    /// Serve the documentation of any library.
    pub docs: Names,
    /// Serve outlines, symbols or references.
    pub navigation: Names,
}

/// What MCP tools do, whichever server has them.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ToolKinds {
    /// Print a file.
    pub read: Names,
    /// Search files.
    pub search: Names,
    /// Change something, so that calling them twice is not asking twice.
    pub acting: Names,
}

/// Packages that the same servers and skills help with.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Technology {
    pub category: String,
    pub priority: Priority,
    #[serde(default)]
    pub servers: Names,
    #[serde(default)]
    pub skills: Names,
    packages: BTreeMap<Ecosystem, Vec<String>>,
    #[serde(skip)]
    from_user: bool,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Priority {
    High,
    Medium,
    Low,
}

/// Patterns that match whole words of a name: `pg` matches `prod-pg` but not `upgrade`.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct Names(Vec<String>);

impl From<Vec<String>> for Names {
    fn from(patterns: Vec<String>) -> Self {
        Self(
            patterns
                .iter()
                .map(|pattern| spaced_words(pattern, false))
                .collect(),
        )
    }
}

impl Names {
    pub fn matches(&self, name: &str) -> bool {
        let spellings = spaced_words(name, true) + "|" + &spaced_words(name, false);
        self.0.iter().any(|pattern| spellings.contains(pattern))
    }
}

/// Camel case may divide words (`readFile`) or not (`GitHub`), so a name is tried both ways.
fn spaced_words(name: &str, split_camel_case: bool) -> String {
    let mut spaced = String::from(" ");
    for word in name
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        let mut follows_lowercase = false;
        for letter in word.chars() {
            if split_camel_case && follows_lowercase && letter.is_uppercase() {
                spaced.push(' ');
            }
            follows_lowercase = letter.is_lowercase();
            spaced.extend(letter.to_lowercase());
        }
        spaced.push(' ');
    }
    spaced
}

impl Catalog {
    fn bundled() -> Self {
        toml::from_str(include_str!("catalog.toml")).expect("the bundled catalog is valid")
    }

    /// The bundled catalog, extended by `catalog.toml` in the config directory if there is one.
    pub fn load(config_dir: &Path) -> Result<Self> {
        let path = config_dir.join("catalog.toml");
        let mut catalog = Self::bundled();
        let text = match text::read(&path).map(|text| text::with_lf(&text)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(catalog),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        let own: Self = toml::from_str(&text).map_err(|error| {
            let line = toml_error_line(&text, &error);
            let fault = match text.parse::<toml::Table>() {
                Err(_) => "not valid TOML",
                Ok(_) => {
                    "not a valid catalog entry; a [technology.NAME] needs category, \
                          priority (high, medium or low) and packages.ECOSYSTEM"
                }
            };
            anyhow!("{}:{line}: {fault}", path.display())
        })?;
        for (names, more) in [
            (&mut catalog.servers.docs, own.servers.docs),
            (&mut catalog.servers.navigation, own.servers.navigation),
            (&mut catalog.tools.read, own.tools.read),
            (&mut catalog.tools.search, own.tools.search),
            (&mut catalog.tools.acting, own.tools.acting),
        ] {
            names.0.extend(more.0);
        }
        for (name, technology) in own.technologies {
            catalog.technologies.insert(
                name,
                Technology {
                    from_user: true,
                    ..technology
                },
            );
        }
        Ok(catalog)
    }

    /// A package's technology and its name. The user's entries win, then the most exact pattern.
    pub fn find(&self, ecosystem: Ecosystem, package: &str) -> Option<(&str, &Technology)> {
        let package = ecosystem.canonical(package);
        let exactness = |pattern: &String| match ecosystem.canonical(pattern) {
            exact if exact == package => Some(usize::MAX),
            pattern => pattern
                .strip_suffix('*')
                .filter(|prefix| package.starts_with(prefix))
                .map(str::len),
        };
        let matches = self.technologies.iter().filter_map(|(name, technology)| {
            let exactness = technology
                .packages
                .get(&ecosystem)?
                .iter()
                .filter_map(exactness)
                .max()?;
            Some((
                (technology.from_user, exactness),
                (name.as_str(), technology),
            ))
        });
        matches
            .max_by_key(|(rank, _)| *rank)
            .map(|(_, found)| found)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::walk::sample_project;

    fn technology<'a>(
        catalog: &'a Catalog,
        ecosystem: Ecosystem,
        package: &str,
    ) -> Option<&'a str> {
        catalog.find(ecosystem, package).map(|(name, _)| name)
    }

    #[test]
    fn every_bundled_package_leads_to_its_own_technology() {
        let catalog = Catalog::bundled();
        for (name, entry) in &catalog.technologies {
            for (ecosystem, packages) in &entry.packages {
                for package in packages {
                    assert_eq!(
                        technology(&catalog, *ecosystem, package),
                        Some(name.as_str()),
                        "{package}"
                    );
                }
            }
        }
    }

    #[test]
    fn packages_match_within_their_ecosystem_in_any_spelling() {
        let catalog = Catalog::bundled();
        assert_eq!(
            technology(&catalog, Ecosystem::Pypi, "Psycopg2_Binary"),
            Some("postgresql")
        );
        assert_eq!(
            technology(&catalog, Ecosystem::Go, "github.com/jackc/pgx/v5"),
            Some("postgresql")
        );
        assert_eq!(
            technology(&catalog, Ecosystem::Npm, "@aws-sdk/client-s3"),
            Some("aws")
        );
        assert_eq!(technology(&catalog, Ecosystem::Npm, "django"), None);
    }

    #[test]
    fn names_match_by_whole_words() {
        let names = Names::from(vec!["pg".into(), "next-devtools".into()]);
        let matched = [
            "prod-PG",
            "plugin_x_next_devtools",
            "NextDevtools",
            "upgrade",
            "next",
        ]
        .map(|name| names.matches(name));
        assert_eq!(matched, [true, true, true, false, false]);
    }

    #[test]
    fn the_users_catalog_extends_and_overrides() {
        let text = "\u{feff}servers.docs = ['wiki']\r\n[technology.ours]\r\ncategory = 'service'\r\npriority = 'high'\r\npackages.npm = ['@acme/*', 'pg']\r\n";
        let catalog = Catalog::load(sample_project(&[("catalog.toml", text)]).path()).unwrap();
        assert_eq!(
            technology(&catalog, Ecosystem::Npm, "@acme/pay"),
            Some("ours")
        );
        assert_eq!(technology(&catalog, Ecosystem::Npm, "pg"), Some("ours"));
        assert!(catalog.servers.docs.matches("wiki") && catalog.servers.docs.matches("context7"));
    }

    #[test]
    fn a_broken_catalog_is_named_with_its_line() {
        let folder = sample_project(&[(
            "catalog.toml",
            "[technology.a]\ncategory = 'x'\npriority = 'SECRET'\n",
        )]);
        let error = Catalog::load(folder.path()).unwrap_err().to_string();
        assert!(
            error.contains("catalog.toml:3: ") && !error.contains("SECRET"),
            "{error}"
        );
    }
}
