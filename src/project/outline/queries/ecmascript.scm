; What the JavaScript tags query leaves out, for JavaScript and TypeScript alike.
(method_definition name: (_) @name) @definition.method
(program (lexical_declaration (variable_declarator name: (identifier) @name) @definition.constant))
(export_statement (lexical_declaration (variable_declarator name: (identifier) @name) @definition.constant))
((call_expression function: (identifier) @runner arguments: (arguments . (string) @name)) @definition.test
  (#any-of? @runner "it" "test"))

[(identifier) (property_identifier) (shorthand_property_identifier)] @name @reference.name

(import_statement) @import
((variable_declarator value: (call_expression function: (identifier) @loader)) @import
  (#eq? @loader "require"))
