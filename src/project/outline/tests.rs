use super::*;

/// The outline, then the imports, implemented types and called names.
fn describe(language: Language, text: &str) -> String {
    let source = Source::new(language, text);
    let outline = Outline::of(&source);
    let named = |kind| {
        let references = outline.references.iter().filter(|found| found.kind == kind);
        references
            .map(|found| &source.text[found.bytes.clone()])
            .collect::<Vec<_>>()
            .join(" ")
    };
    let imports: Vec<&str> = outline
        .imports
        .iter()
        .map(|bytes| &source.text[bytes.clone()])
        .collect();
    let (implemented, called) = (
        named(ReferenceKind::Implementation),
        named(ReferenceKind::Call),
    );
    format!(
        "{}{} | {implemented} | {called}",
        outline.render(),
        imports.join(" ")
    )
}

#[test]
fn rust() {
    let text = "use a::B;\n/// Doc.\n#[derive(Debug)]\nstruct Café { x: u8 }\nimpl From<B> for Café {\n    fn from(\n        b: B,\n    ) -> Self {\n        fn local() {}\n        Self::make(b)\n    }\n}\nconst N: u8 = 1;\n";
    let expected = "2-4 struct Café\n5-12 impl From<B> for Café\n 6-11 fn from( b: B, ) -> Self\n13-13 const N: u8 = 1;\nuse a::B; | From | make";
    assert_eq!(describe(Language::Rust, text), expected);
    assert_eq!(
        describe(Language::Rust, &text.replace('\n', "\r\n")),
        expected
    );
}

#[test]
fn python() {
    let text = "from db import Base\nLIMIT = 3\nclass User(Base):\n    @property\n    def name(self) -> str:\n        return self.load()\n";
    let expected = "2-2 LIMIT = 3\n3-6 class User(Base):\n 4-6 def name(self) -> str:\nfrom db import Base | Base | load";
    assert_eq!(describe(Language::Python, text), expected);
}

#[test]
fn go() {
    let text = "package p\nimport \"fmt\"\ntype Dog struct {\n\tAnimal\n}\n// Bark is loud.\nfunc (d Dog) Bark() {\n\tfmt.Println()\n}\n";
    let expected = "3-5 Dog struct {\n6-9 func (d Dog) Bark()\n\"fmt\" | Animal | Println";
    assert_eq!(describe(Language::Go, text), expected);
}

#[test]
fn javascript() {
    let text = "const fs = require('fs');\nclass A extends B {\n  constructor() { go(); }\n}\nconst f = (x) => {\n  return x;\n};\nit('works', () => {\n});\n";
    let expected = "2-4 class A extends B\n 3-3 constructor()\n5-7 f = (x) =>\n8-9 it('works', () => {\nfs = require('fs') | B | go it";
    assert_eq!(describe(Language::JavaScript, text), expected);
}

#[test]
fn typescript() {
    let text = "import { S } from './s';\nexport type Id = string;\nexport class A implements S<Id> {\n  run(id: Id): void { new Job(); }\n}\n";
    let expected = "2-2 type Id = string;\n3-5 class A implements S<Id>\n 4-4 run(id: Id): void\nimport { S } from './s'; | S | Job";
    assert_eq!(describe(Language::TypeScript, text), expected);
    assert_eq!(describe(Language::Tsx, text), expected);
}

#[test]
fn a_line_belongs_to_its_innermost_symbol() {
    let source = Source::new(
        Language::Python,
        "import a\nclass A:\n    def f(self):\n        pass\n    x = 1\n",
    );
    let outline = Outline::of(&source);
    let names = [1, 4, 5, 9].map(|line| outline.symbol_at(line).map(|symbol| symbol.name.as_str()));
    assert_eq!(names, [None, Some("f"), Some("A"), None]);
    assert_eq!(source.numbered(4..=9), "4\t        pass\n5\t    x = 1\n");
}

proptest::proptest! {
    #[test]
    fn symbols_of_broken_code_stay_inside_the_file(text in r"(fn |def |class |func |const |é|a|[(){}:=;#<>\n\r ]){0,40}") {
        for language in [Language::Go, Language::JavaScript, Language::Python, Language::Rust] {
            let source = Source::new(language, &text);
            for symbol in Outline::of(&source).symbols {
                proptest::prop_assert!(*symbol.lines.start() >= 1 && *symbol.lines.end() <= source.line_count());
            }
        }
    }
}
