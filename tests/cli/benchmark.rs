//! The benchmark counts texts from the project, and nothing else.

use crate::{
    home::{Home, assert_has},
    thread::python_module,
};
use serde_json::json;

fn project() -> Home {
    let home = Home::new();
    home.put("shapes.py", "import math\nclass Shape:\n    def area(self):\n        return 0\ndef total(shapes):\n    return sum(s.area() for s in shapes)\n");
    home.put(
        "square.py",
        "from shapes import Shape\nclass Square(Shape):\n    side = 1\n",
    );
    home.put(
        "tests/test_total.py",
        "def test_empty():\n    assert total([]) == 0\ndef test_other():\n    pass\n",
    );
    home
}

#[test]
fn all_eleven_scenarios_run_on_a_project_that_suits_them() {
    insta::assert_snapshot!(project().run(&["benchmark"]));
}

#[test]
fn texts_are_counted_and_a_scenario_without_a_query_is_null() {
    let home = Home::new();
    home.put(".gitignore", "built.py\n");
    home.put("built.py", python_module());
    home.put("bundle.js", "function f(){};".repeat(100));
    home.put("a.py", "import os\n\ndef only():\n    pass\n");
    let answer = home.json(&["benchmark"]);
    assert_has(&answer, json!({"source_files": 1, "skipped_files": 1}));
    // The numbered file has 40 characters, and "a.py\n3-4 def only():\n" has 21.
    assert_has(
        &answer["scenarios"][1],
        json!({"name": "file_exploration", "baseline_tokens": 10, "compact_tokens": 6}),
    );
    assert_has(
        &answer["scenarios"][8],
        json!({"name": "type_hierarchy", "queries": 0, "baseline_tokens": null}),
    );
}

#[test]
fn one_seed_gives_one_output() {
    let home = project();
    home.put("many.py", python_module());
    let run =
        |seed| home.json(&["benchmark", "--queries", "6", "--seed", seed])["scenarios"].take();
    assert_eq!(run("1"), run("1"));
    assert_ne!(run("1"), run("2"));
    assert_eq!(run("1")[0]["queries"], 6);
}

#[test]
fn wrong_input_is_explained() {
    let home = Home::new();
    assert!(home.run(&["benchmark"]).contains("--project"));
    assert!(
        home.error(&["benchmark", "--project", "nowhere"], 1)
            .contains("does not exist")
    );
    assert!(
        home.error(&["benchmark", "--queries", "0"], 2)
            .contains("1..=50")
    );
}
