use super::*;
use crate::project::walk::sample_project;

/// The dependencies of a project, development ones in brackets, whatever its files' line ends.
fn dependencies(files: &[(&str, &str)]) -> String {
    let [unix, windows, old_mac] =
        [("", "\n"), ("\u{feff}", "\r\n"), ("", "\r")].map(|(mark, end)| {
            let texts: Vec<_> = files
                .iter()
                .map(|(name, text)| (*name, mark.to_owned() + &text.replace('\n', end)))
                .collect();
            let saved: Vec<_> = texts
                .iter()
                .map(|(name, text)| (*name, text.as_str()))
                .collect();
            let found = Manifests::read(sample_project(&saved).path());
            assert!(found.problems.is_empty(), "{:?}", found.problems);
            let all = found
                .parsed
                .iter()
                .flat_map(|manifest| &manifest.declared.dependencies);
            let mut names: Vec<_> = all
                .map(|it| {
                    if it.dev {
                        format!("({})", it.name)
                    } else {
                        it.name.clone()
                    }
                })
                .collect();
            names.sort();
            names.join(" ")
        });
    assert_eq!([&windows, &old_mac], [&unix; 2]);
    unix
}

#[test]
fn npm_workspaces_aliases_and_local_packages() {
    let root =
        r#"{"workspaces": ["apps/*"], "devDependencies": {"vitest": "3", "@types/node": "22"}}"#;
    let app =
        r#"{"dependencies": {"ui": "workspace:*", "db": "npm:@prisma/client@^6", "next": "15"}}"#;
    let data = r#"{"dependencies": {"left-pad": "1"}}"#;
    let files = [
        ("package.json", root),
        ("apps/web/package.json", app),
        ("test/fixtures/package.json", data),
    ];
    assert_eq!(dependencies(&files), "(vitest) @prisma/client next");
}

#[test]
fn composer_leaves_out_the_platform() {
    let text = r#"{"require": {"php": "^8", "ext-json": "*", "laravel/framework": "^12"}, "require-dev": []}"#;
    assert_eq!(
        dependencies(&[("composer.json", text)]),
        "laravel/framework"
    );
}

#[test]
fn requirements_with_extras_hashes_urls_and_includes() {
    let text = "# web\nuvicorn[standard]>=0.30 ; os_name == 'posix'  # server\nDjango==5.1 \\\n    --hash=sha256:00\n\
        --index-url https://example.test/simple\n-e git+https://example.test/a.git#egg=tool\n-e .\n\
        https://example.test/b.zip\nlocal-1.0.whl\nlib @ https://example.test/lib.zip\n-r base.txt\n";
    let files = [
        ("requirements.txt", text),
        ("requirements/extras/queue.txt", "celery"),
        ("base.txt", "redis\n-r requirements.txt\n"),
        ("requirements/test.txt", "pytest\n-r ../requirements.txt\n"),
    ];
    assert_eq!(
        dependencies(&files),
        "(pytest) Django celery lib redis tool uvicorn"
    );
}

#[test]
fn pyproject_standard_and_poetry() {
    let text = "[project]\ndependencies = ['fastapi[all]>=0.1']\n\
        [project.optional-dependencies]\npg = ['asyncpg']\ntest = ['pytest']\n\
        [dependency-groups]\nlint = ['ruff', {include-group = 'x'}]\n\
        [tool.poetry.dependencies]\npython = '^3.12'\nflask = '3'\nmine = {path = '../mine'}\n\
        [tool.poetry.group.types.dependencies]\nmypy = '1'\n";
    assert_eq!(
        dependencies(&[("pyproject.toml", text)]),
        "(mypy) (pytest) (ruff) asyncpg fastapi flask"
    );
}

#[test]
fn go_reads_every_require_block() {
    let text = "module a.test/app // ours\n\ngo 1.24\nrequire ()\nrequire (\n\ta.test/one v1.0.0\n\ta.test/deep v1.0.0 // indirect\n)\n\
        require(\n\t// why\n\t\"a.test/two/v5\" v5.0.0\n)\nrequire a.test/three v0.1.0\nreplace (\n\ta.test/one => ../one\n)\n";
    assert_eq!(
        dependencies(&[("go.mod", text)]),
        "a.test/one a.test/three a.test/two/v5"
    );
    assert_eq!(Ecosystem::Go.canonical("a.test/two/v5"), "a.test/two");
}

#[test]
fn gemfile_groups() {
    let text = "source 'https://example.test'\ngem 'rails', '~> 8'\n# gem 'old'\ngroup :development, :test do\n  if ENV['X']\n    gem \"debug\"\n  end\n\
        gem('rspec')\nend\ngem 'pg' # for test too\ngem 'rubocop', group: :development\ngem 'mine', path: '../mine'\ngem name\n";
    assert_eq!(
        dependencies(&[("Gemfile", text)]),
        "(debug) (rspec) (rubocop) pg rails"
    );
}

#[test]
fn cargo_workspaces_targets_and_renames() {
    let root = "[workspace.dependencies]\nweb = {package = 'axum', version = '0.8'}\ncore = {path = 'core'}\n";
    let member = "[dependencies]\nweb.workspace = true\nserde = '1'\n[target.'cfg(unix)'.dev-dependencies]\nnix = '0.30'\n";
    assert_eq!(
        dependencies(&[("Cargo.toml", root), ("app/Cargo.toml", member)]),
        "(nix) axum serde"
    );
}

#[test]
fn a_broken_manifest_is_named_with_its_line_and_never_quoted() {
    let project = sample_project(&[
        ("Cargo.toml", "[package]\nname = SECRET\n"),
        ("Gemfile", "\ngem 'SECRET\n"),
        ("composer.json", "[]"),
        ("go.mod", "module a\nrequire (\n\tSECRET\n)\n"),
        ("ok/package.json", "{}"),
        ("package.json", "{\n\"a\": 1,\nSECRET}"),
        ("requirements.txt", "flask\nSECRET words\n"),
        ("wide/requirements.txt", "p\0g\0"),
    ]);
    let found = Manifests::read(project.path());
    let problems: Vec<String> = found.problems.iter().map(Problem::to_string).collect();
    assert_eq!(
        problems,
        [
            "Cargo.toml:2: not valid TOML",
            "Gemfile:2: the gem's name has no closing quote",
            "composer.json:1: not a JSON object",
            "go.mod:3: expected a module and its version",
            "package.json:3: not valid JSON",
            "requirements.txt:2: not a requirement",
            "wide/requirements.txt:1: not UTF-8 text; save it as UTF-8",
        ]
    );
    assert_eq!(found.parsed.len(), 1);
}

#[test]
fn scripts_are_gathered_per_ecosystem() {
    let project = sample_project(&[
        ("package.json", r#"{"scripts": {"lint": "x"}}"#),
        ("web/package.json", r#"{"scripts": {"dev": "x"}}"#),
    ]);
    let found = Manifests::read(project.path());
    assert_eq!(
        found.script_names(Ecosystem::Npm),
        Some(BTreeSet::from(["dev", "lint"]))
    );
    assert_eq!(found.script_names(Ecosystem::Composer), None);
}
