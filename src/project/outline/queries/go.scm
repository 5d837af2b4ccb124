; What the grammar's tags query leaves out.
(source_file (const_declaration (const_spec name: (identifier) @name) @definition.constant))
(source_file (var_declaration (var_spec name: (identifier) @name) @definition.constant))

; Go declares no implementations: embedding is the only hierarchy that has a name.
(field_declaration !name type: (type_identifier) @name) @reference.implementation
(interface_type (type_elem (type_identifier) @name)) @reference.implementation
[(identifier) (field_identifier)] @name @reference.name

(import_spec) @import
