use super::*;
use proptest::prelude::*;

fn keys(dotted: &str) -> Vec<String> {
    dotted.split('.').map(str::to_owned).collect()
}

fn off() -> Entry {
    Entry::element(&keys("p.off"), &json!("x"))
}

fn disable() -> Entry {
    Entry::member(&keys("p.on"), &json!(false)).unwrap()
}

fn syntax(file: &str) -> Syntax {
    let mut edit = Edit::delete_lines(file, Vec::new());
    edit.allows_comments = file.ends_with(".jsonc");
    Syntax::of(&edit)
}

fn add(file: &str, text: &str, entry: &Entry) -> Result<String> {
    let edited = entry.add_to(text.as_bytes(), syntax(file))?;
    Ok(String::from_utf8(edited)?)
}

fn remove(file: &str, text: &str, original: &str, entry: &Entry) -> Result<String> {
    let edited = entry.remove_from(text.as_bytes(), original.as_bytes(), syntax(file))?;
    Ok(String::from_utf8(edited)?)
}

#[track_caller]
fn assert_round_trips(file: &str, entry: &Entry, cases: &[(&str, &str)]) {
    for (before, after) in cases {
        assert_eq!(add(file, before, entry).unwrap(), *after);
        assert_eq!(remove(file, after, before, entry).unwrap(), *before);
        assert!(add(file, after, entry).unwrap_err().is::<AlreadySet>());
    }
}

#[test]
fn a_json_entry_follows_the_layout_and_comes_out_without_a_trace() {
    let cases = [
        (r#"{"a":1.50}"#, r#"{"a":1.50, "p": {"off":["x"]}}"#),
        (
            r#"{"cut":"\ud83d\ufffd"}"#,
            r#"{"cut":"\ud83d\ufffd", "p": {"off":["x"]}}"#,
        ),
        (r#"{"p":{"off":[]}}"#, r#"{"p":{"off":["x"]}}"#),
        (
            r#"{"p":0,"p":{"off":["\u00e9"]}}"#,
            r#"{"p":0,"p":{"off":["\u00e9", "x"]}}"#,
        ),
        (
            "{\n \"p\": {\n  \"off\": [\n   \"w\"\n  ]\n }\n}",
            "{\n \"p\": {\n  \"off\": [\n   \"w\",\n   \"x\"\n  ]\n }\n}",
        ),
        (
            "\u{feff}{\r\n\t\"é\": 1,\r\n\t\"p\": {}\r\n}\r\n",
            "\u{feff}{\r\n\t\"é\": 1,\r\n\t\"p\": {\r\n\t\t\"off\": [\"x\"]\r\n\t}\r\n}\r\n",
        ),
        (
            "{\n\n  \"a\": 1\n\n}",
            "{\n\n  \"a\": 1,\n  \"p\": {\n    \"off\": [\"x\"]\n  }\n\n}",
        ),
    ];
    assert_round_trips("a.json", &off(), &cases);
}

#[test]
fn comments_stay_where_the_client_allows_them() {
    let cases = [
        (
            "// top\n{\n  \"p\": {\n    \"a\": 1 // why\n  }\n}\n",
            "// top\n{\n  \"p\": {\n    \"a\": 1, // why\n    \"on\": false\n  }\n}\n",
        ),
        (
            "{\n  \"p\": {\n    \"a\": 1,\n  },\n}",
            "{\n  \"p\": {\n    \"a\": 1,\n    \"on\": false,\n  },\n}",
        ),
        (
            r#"{ "p": { "a": 1 } /* why */ }"#,
            r#"{ "p": { "a": 1, "on": false } /* why */ }"#,
        ),
        (
            r#"{"p": {"on" : [1.50, /* how */ 2] /* why */}}"#,
            r#"{"p": {"on" : false /* why */}}"#,
        ),
    ];
    assert_round_trips("a.jsonc", &disable(), &cases);
    for (before, _) in cases {
        let refusal = add("a.json", before, &disable()).unwrap_err();
        assert!(refusal.to_string().starts_with("not valid JSON at line"));
    }
}

#[test]
fn a_toml_member_goes_into_any_kind_of_table() {
    let cases = [
        ("", "[p]\non = false\n"),
        ("a = 1", "a = 1\n\n[p]\non = false"),
        (
            "\u{feff}[p]\r\na = 'x' # why\r\n\r\n# next\r\n[\"p\".env]\r\n",
            "\u{feff}[p]\r\na = 'x' # why\r\non = false\r\n\r\n# next\r\n[\"p\".env]\r\n",
        ),
        (
            "[p]\n# how\non  =  0x1F # why\n",
            "[p]\n# how\non  =  false # why\n",
        ),
        ("p = { a = 1 }\n", "p = { a = 1, on = false }\n"),
        ("p.a = 1\nb = 2\n", "p.a = 1\np.on = false\nb = 2\n"),
        (
            "a.x = 1\nb = 2\na.y = 3\n[p]\n",
            "a.x = 1\nb = 2\na.y = 3\n[p]\non = false\n",
        ),
    ];
    assert_round_trips("a.toml", &disable(), &cases);
}

#[test]
fn a_toml_element_follows_the_layout() {
    let cases = [
        ("[p]\n", "[p]\noff = [\"x\"]\n"),
        ("p.off = []\n", "p.off = [\"x\"]\n"),
        ("p.off = [ 'w' ]\n", "p.off = [ 'w', \"x\" ]\n"),
        (
            "p.off = [\n  'w', # why\n]\n",
            "p.off = [\n  'w', # why\n  \"x\",\n]\n",
        ),
        (
            "p.off = [\r\n  'w' # why\r\n]\r\n",
            "p.off = [\r\n  'w', # why\r\n  \"x\"\r\n]\r\n",
        ),
    ];
    assert_round_trips("a.toml", &off(), &cases);
    let cases = [
        ("a = 1\n", "a = 1\n\n[[p.off]]\nname = \"x\"\n"),
        (
            "[[p.off]]\n\n[z]\n",
            "[[p.off]]\n\n[[p.off]]\nname = \"x\"\n\n[z]\n",
        ),
    ];
    let table = Entry::element(&keys("p.off"), &json!({"name": "x"}));
    assert_round_trips("a.toml", &table, &cases);
}

#[test]
fn a_blank_file_becomes_a_document() {
    let created = "{\n  \"p\": {\n    \"on\": false\n  }\n}\n";
    assert_eq!(add("a.json", "", &disable()).unwrap(), created);
    let commented = add("a.jsonc", "// mine\n", &disable()).unwrap();
    assert_eq!(commented, format!("// mine\n{created}"));
}

#[test]
fn a_created_container_stays_once_it_holds_something_else() {
    let left = remove("a.json", r#"{"p": {"off": ["x", "y"]}}"#, "{}", &off());
    assert_eq!(left.unwrap(), r#"{"p": {"off": ["y"]}}"#);
    let left = remove("a.toml", "p.off = ['x', 'y']\n", "", &off());
    assert_eq!(left.unwrap(), "p.off = ['y']\n");
}

#[test]
fn no_error_quotes_a_value() {
    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    for (file, before) in [
        ("a.json", r#"{"p": {"off": ["x", "SECRET"]}}"#),
        ("a.json", r#"{"p": {"off": "SECRET"}}"#),
        ("a.json", r#"{"p": ["SECRET"]}"#),
        ("a.json", r#"["SECRET"]"#),
        ("a.json", r#"{"k": "SECRET",}"#),
        ("a.json", &format!(r#"{{"k": {deep}}}"#)),
        ("a.jsonc", r#"{"k": SECRET}"#),
        ("a.jsonc", r#"{"k": 'SECRET'}"#),
        ("a.toml", "k = SECRET"),
        ("a.toml", "p = 'SECRET'"),
        ("a.toml", &format!("k = {deep}")),
        ("a.toml", "p.a = 'SECRET'\nb = 2\np.off = []\n"),
    ] {
        let error = add(file, before, &off()).unwrap_err();
        assert!(!format!("{error:#}").contains("SECRET"), "{error:#}");
    }
}

#[test]
fn a_member_that_was_given_another_value_is_left_alone() {
    let (original, since) = (r#"{"p": {"on": "SECRET"}}"#, r#"{"p": {"on": "OTHER"}}"#);
    let refusal = remove("a.json", since, original, &disable()).unwrap_err();
    assert_eq!(
        refusal.to_string(),
        "the setting has been given another value since"
    );
    assert_eq!(
        remove("a.json", original, original, &disable()).unwrap(),
        original
    );
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<bool>().prop_map(Value::from),
        "[a\"\\\\é\n]{0,3}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[ab.]", inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #[test]
    fn an_edit_changes_one_setting_and_its_undo_changes_it_back(
        inner in any_value(),
        path in prop::collection::vec("[ab.]", 0..3),
        value in any_value(),
        is_member: bool,
        style in 0..3,
    ) {
        let document = json!({"a": inner});
        let (file, text) = match style {
            0 => ("a.json", document.to_string()),
            1 => ("a.json", format!("{document:#}")),
            _ => ("a.toml", ::toml::to_string_pretty(&document).unwrap()),
        };
        let read = |text: &str| match style {
            2 => ::toml::from_str::<Value>(text).unwrap(),
            _ => serde_json::from_str(text).unwrap(),
        };
        let path = [keys("a"), path].concat();
        let mut expected = document.clone();
        let place = path.iter().try_fold(&mut expected, |value, key| {
            (value.is_object() || value.is_null()).then(|| &mut value[key])
        });
        let entry = match place {
            Some(place) if is_member && *place != value => {
                *place = value.clone();
                Entry::member(&path, &value).unwrap()
            }
            Some(place @ Value::Null) => {
                *place = json!([value]);
                Entry::element(&path, &value)
            }
            // `[[a]]` can take only tables.
            Some(Value::Array(array)) if style == 2 && !value.is_object() && array.iter().any(Value::is_object) => return Ok(()),
            Some(Value::Array(array)) if !array.contains(&value) => {
                array.push(value.clone());
                Entry::element(&path, &value)
            }
            _ => {
                assert!(add(file, &text, &Entry::element(&path, &value)).is_err());
                return Ok(());
            }
        };
        let edited = add(file, &text, &entry).unwrap();
        assert_eq!(read(&edited), expected);
        assert_eq!(read(&remove(file, &edited, &text, &entry).unwrap()), document);
    }
}
