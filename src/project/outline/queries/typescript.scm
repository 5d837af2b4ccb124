; What the grammar's tags query leaves out.
(type_alias_declaration name: (type_identifier) @name) @definition.type
(enum_declaration name: (identifier) @name) @definition.type
(internal_module name: (identifier) @name) @definition.module
(ambient_declaration (lexical_declaration (variable_declarator name: (identifier) @name) @definition.constant))

(extends_clause value: [(identifier) @name (member_expression property: (property_identifier) @name)]) @reference.implementation
(implements_clause [(type_identifier) @name (generic_type name: (type_identifier) @name)]) @reference.implementation
(extends_type_clause [(type_identifier) @name (generic_type name: (type_identifier) @name)]) @reference.implementation
(type_identifier) @name @reference.name
